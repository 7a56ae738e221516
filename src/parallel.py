"""Spread work over several cores, and show its progress."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A forked process needs no imports and no copy of the data, but only on Linux is that safe.
FORKS = sys.platform == "linux"
_functions: list[Callable[[Any], Any]] = []  # in a worker, the last one is its own


def map_in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], cores: int
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, computed by up to `cores` processes.

    Where processes are not forked (see `FORKS`), `function` is pickled for each of them.
    """
    if min(cores, len(items)) < 2 or multiprocessing.current_process().daemon:
        yield from map(function, items)
        return
    start = multiprocessing.get_context("fork" if FORKS else None)
    pool = ProcessPoolExecutor(min(cores, len(items)), start, _start_worker, (function,))
    try:
        # Not `pool.map`: it cancels from this thread, which crashes a pool whose workers just died.
        waiting = deque(pool.submit(_call, item) for item in items)
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool as error:
        raise BrokenProcessPool(
            "A worker process crashed or was killed, most often for lack of memory. "
            "Run again with fewer cores or more memory."
        ) from error.__cause__
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable[[Any], Any]) -> None:
    """Store a new worker's function, and make the worker end on Ctrl-C or with its parent."""
    _functions.append(function)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, without a traceback
    gc.freeze()  # what it inherited is no garbage, and searching that would copy its pages
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Wait until the parent process has ended, and then end this worker.

    Otherwise the workers of a killed job would wait for their next item for ever.
    """
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _call(item: Any) -> Any:
    """In a worker, apply the function that `_start_worker` stored to one item."""
    return _functions[-1](item)


def map_in_forks(
    function: Callable[[Item], Result], items: Sequence[Item], cores: int, title: str
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, from forked processes, with a progress bar.

    This is for a function that holds data and cannot be pickled, so it uses one core where
    processes are not forked (see `FORKS`). The bar, named `title`, appears after three seconds.
    """
    from tqdm.auto import tqdm  # here, because it imports asyncio, and many jobs show no bar

    results = map_in_processes(function, items, cores if FORKS else 1)
    yield from tqdm(results, title, len(items), leave=False, delay=3, mininterval=1)
