"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """Some of a list's items, and where they stand in it."""

    items: Sequence[T]
    number: int
    pages: int
    total: int

    @classmethod
    def of(cls, every: Sequence[T], number: int, size: int) -> "Page[T]":
        """A number past the end gives the last page, since the list may just have shrunk."""
        pages = max(-(-len(every) // size), 1)
        number = min(number, pages)
        return cls(every[(number - 1) * size : number * size], number, pages, len(every))
