"""What the page may send. It chooses from the menu by name, and so can name no path or command."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

#: An object on its way to the page.
Json = dict[str, Any]
Name = Annotated[str, Field(max_length=300)]
Count = Annotated[int, Field(ge=0, le=10**6)]


class RequestError(Exception):
    """A request that changes nothing, with its HTTP status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewGame(_Message):
    game: Name
    board: Name
    opponent: Name = "pretrained"
    side: Annotated[int, Field(ge=0, le=1000)] = 0
    name: Annotated[str, Field(max_length=40, pattern=r"^\P{Cc}*$")] = ""
    #: Values of the board's settings. One that is left out takes its default.
    settings: dict[Name, Name] = {}


class Act(_Message):
    """`revision` is that of the game as the page saw it, so a repeated request is stale."""

    revision: Count


class Move(Act):
    move: Name


class Question(Act):
    """Asks about the position after this many moves."""

    at: Count
