"""Bounded text and HTML for notebooks. Every string is escaped here."""

import html
from collections.abc import Iterable, Sequence
from typing import Self

_MAX_LINE_LENGTH = 300
_MAX_LINE_COUNT = 200


def truncate_text(text: str) -> str:
    """Bounds the number and the length of the lines."""
    lines = text.split("\n")
    if len(lines) > _MAX_LINE_COUNT:
        lines[_MAX_LINE_COUNT:] = ["..."]
    return "\n".join(line if len(line) <= _MAX_LINE_LENGTH else line[:_MAX_LINE_LENGTH] + "..." for line in lines)


def _escape_text(text: str) -> str:
    # MathJax skips <code>, so a "$" in a label stays text.
    return f"<code>{html.escape(truncate_text(text))}</code>"


def format_html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a table whose cells are text."""

    def format_row(tag: str, cells: Sequence[str]) -> str:
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{_escape_text(cell)}</{tag}>' for cell in cells) + "</tr>"
        )

    body = "".join(format_row("td", row) for row in rows)
    return f"<table><caption>{_escape_text(caption)}</caption>{format_row('th', header)}{body}</table>"


class DisplayedValue:
    """An immutable value whose repr is its str, truncated."""

    def __repr__(self) -> str:
        return truncate_text(str(self))

    def __str__(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __deepcopy__(self, memo: object) -> Self:
        return self
