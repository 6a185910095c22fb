"""A place in a model's source."""

from typing import NamedTuple


class Position(NamedTuple):
    file: str
    line: int
    function: str = ""
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"
