"""Reads what a compiled program will ask of a GPU, from its optimised HLO."""

import collections
import dataclasses
import re
from collections.abc import Iterator
from pathlib import PurePath

_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) \(.*\{\n((?:  .*\n)*)\}", re.MULTILINE)
_OPERATION = re.compile(r"[\])}] ([a-z][\w-]*)\(")
_CALLED = re.compile(r"(?:body|condition|to_apply|_computations?)=(\{[^}]*\}|%[\w.-]+)")
_CONTROL = {"while", "conditional", "call"}
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all"}


@dataclasses.dataclass(frozen=True)
class Work:
    """One pass through some code, in which a loop of unknown length turns once."""

    kernels: int
    #: Where the host must read a result before it can go on, and how many times for each place.
    waits: collections.Counter[str]


@dataclasses.dataclass(frozen=True)
class _Instruction:
    operation: str
    text: str

    @property
    def called(self) -> list[str]:
        listed = " ".join(_CALLED.findall(self.text)) if self.operation in _CONTROL else ""
        return re.findall(r"%([\w.-]+)", listed)

    @property
    def turns(self) -> int | None:
        """None if the host has to find out."""
        known = re.search(r'"known_trip_count":\{"n":"(\d+)"', self.text)
        return int(known[1]) if known else 1 if self.operation == "call" else None


class Program:
    """The computations of a module, by name."""

    def __init__(self, hlo: str) -> None:
        self._hlo, self._computations = hlo, dict[str, list[_Instruction]]()
        for entry, name, body in _COMPUTATION.findall(hlo):
            found = ((_OPERATION.search(line), line) for line in body.splitlines())
            self._computations[name] = [_Instruction(m[1], line) for m, line in found if m]
            if entry:
                self._entry = name

    def whole(self) -> Work:
        """The work of one call."""
        return self._work(self._entry)

    def simulation(self) -> Work | None:
        """The work of the innermost loop that runs the network's convolutions, if there is one."""
        loops = (
            i for i in self._inside(self._entry) if i.operation == "while" and self._convolves(i)
        )
        innermost = next(loops, None)
        return None if innermost is None else self._work(innermost.called[-1])

    def _inside(self, *names: str) -> Iterator[_Instruction]:
        """Inner instructions come before the one that calls them."""
        for instruction in (i for name in names for i in self._computations[name]):
            yield from self._inside(*instruction.called)
            yield instruction

    def _convolves(self, loop: _Instruction) -> bool:
        return any("conv_general_dilated" in i.text for i in self._inside(*loop.called))

    def _work(self, name: str) -> Work:
        kernels, waits = 0, collections.Counter[str]()
        for instruction in self._computations[name]:
            if instruction.operation not in _CONTROL:
                kernels += (
                    instruction.operation not in _FREE and "-done" not in instruction.operation
                )
                continue
            called, turns = instruction.called, instruction.turns
            if turns is None:
                waits[self._source(instruction)] += 1
            elif instruction.operation == "while":
                called = called[-1:]  # The host counts the turns, and skips the condition.
            for inner in map(self._work, called):
                kernels += inner.kernels * (turns or 1)
                waits.update({place: n * (turns or 1) for place, n in inner.waits.items()})
        return Work(kernels, waits)

    def _source(self, instruction: _Instruction) -> str:
        """Such as `xiangqi/repetition.py:40`."""
        if not (frame := re.search(r"stack_frame_id=(\d+)", instruction.text)):
            return f"XLA's own {instruction.operation}"
        location = re.findall(r"\d+", self._row("StackFrames", frame[1]))[0]
        file, _, line = re.findall(r"\d+", self._row("FileLocations", location))[:3]
        parts = PurePath(self._row("FileNames", file).strip('"').replace("/_src", "")).parts
        return f"{'/'.join(parts[-2:])}:{line}"

    def _row(self, table: str, number: str) -> str:
        start = self._hlo.index(f"\n{number} ", self._hlo.index(f"\n{table}\n"))
        return self._hlo[start + len(number) + 2 : self._hlo.index("\n", start + 1)]
