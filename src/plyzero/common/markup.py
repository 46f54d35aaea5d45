"""Writing HTML in which text stays text."""

import html


class Markup(str):
    """Text that is already HTML. Any other text is escaped."""


def tag(name: str, *children: object, **attributes: str) -> Markup:
    """Writes an element. `class_` is `class`."""
    pairs = "".join(f' {key.rstrip("_")}="{html.escape(v)}"' for key, v in attributes.items())
    inside = "".join(c if isinstance(c, Markup) else html.escape(str(c)) for c in children)
    return Markup(f"<{name}{pairs}>{inside}</{name}>")
