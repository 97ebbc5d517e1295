"""How work is shared among the processor's cores. Imports no TensorFlow.

A small model's operations are too short to split well. So each runs on one thread, and the cores
work on different images at once.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_CORES = 4  # a batch has too few images to keep more of them busy


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_thread_suits() -> bool:
    """Whether each operation should have one thread. TensorFlow's own variable overrides the choice."""
    chosen = os.environ.get("TF_NUM_INTRAOP_THREADS")
    return chosen == "1" if chosen else core_count() <= _MOST_CORES


def on_every_core(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """`function` of each item, in order. Give it a function that is traced already."""
    with ThreadPoolExecutor(min(core_count(), _MOST_CORES)) as pool:
        return list(pool.map(function, items))
