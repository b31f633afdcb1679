"""A list that grows with its task, and costs little to load as long as only its end is used."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

T = TypeVar("T")
CHUNK = 256


class Backlog(Sequence[T]):
    """Once it has been pickled, its older items stay packed until something reaches back to them."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._packed: list[bytes] = []
        self._open = list(items)

    def __len__(self) -> int:
        return len(self._packed) * CHUNK + len(self._open)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        places = range(len(self))[index]
        if isinstance(places, int):
            offset = self._reach(places)
            return self._open[places - offset]
        offset = self._reach(min(places, default=len(self)))
        return [self._open[place - offset] for place in places]

    def __iter__(self) -> Iterator[T]:
        self._reach(0)
        return iter(self._open)

    def __reversed__(self) -> Iterator[T]:
        for end in range(len(self), 0, -CHUNK):
            yield from reversed(self[max(0, end - CHUNK) : end])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Backlog | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Backlog({list(self)!r})"

    def __getstate__(self) -> dict[str, Any]:
        older = max(0, len(self._open) // CHUNK - 1) * CHUNK
        chunks = [pickle.dumps(self._open[start : start + CHUNK]) for start in range(0, older, CHUNK)]
        return {"_packed": self._packed + chunks, "_open": self._open[older:]}

    def append(self, item: T) -> None:
        self._open.append(item)

    def insert(self, place: int, item: T) -> None:
        """`place` counts from the start."""
        offset = self._reach(place)
        self._open.insert(place - offset, item)

    def pop(self) -> T:
        self._reach(len(self) - 1)
        return self._open.pop()

    def _reach(self, place: int) -> int:
        """Unpack all from that place on. Returns how many items are still packed."""
        first = place // CHUNK
        if chunks := self._packed[first:]:
            self._open = [item for chunk in chunks for item in pickle.loads(chunk)] + self._open
            del self._packed[first:]
        return len(self._packed) * CHUNK
