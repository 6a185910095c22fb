"""What `heapq` means in a model. Items end up in the same places as in CPython."""

from typing import Any

from poolcheck.language.core import atomic, primitive


@primitive
@atomic
def heappush(heap: list[Any], item: object, /) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1, 0)


@primitive
@atomic
def heappop(heap: list[Any], /) -> Any:
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


@primitive
@atomic
def heapreplace(heap: list[Any], item: object, /) -> Any:
    least, heap[0] = heap[0], item
    _sink(heap, 0)
    return least


@primitive
@atomic
def heappushpop(heap: list[Any], item: Any, /) -> Any:
    return heapreplace(heap, item) if heap and heap[0] < item else item


@primitive
@atomic
def heapify(heap: list[Any], /) -> None:
    for place in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, place)


@primitive
def _rise(heap: list[Any], place: int, top: int) -> None:
    while place > top and heap[place] < heap[above := (place - 1) // 2]:
        heap[place], heap[above] = heap[above], heap[place]
        place = above


@primitive
def _sink(heap: list[Any], top: int) -> None:
    """Take the item down to a leaf along the lesser children, and let it rise from there."""
    place = top
    while (below := 2 * place + 1) < len(heap):
        if below + 1 < len(heap) and not heap[below] < heap[below + 1]:
            below += 1
        heap[place], heap[below] = heap[below], heap[place]
        place = below
    _rise(heap, place, top)
