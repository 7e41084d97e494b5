"""Spreading a training's work over the cores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from loky import cpu_count
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, progress: bool
) -> Iterator[Result]:
    """An ordered `map` on one thread per core. The kernels release the GIL."""
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield from tqdm(
            pool.map(work, items), label, len(items), disable=None if progress else True
        )
    finally:
        pool.shutdown(cancel_futures=True)
