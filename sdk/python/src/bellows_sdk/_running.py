"""Runs the plugin's own functions, whether they block or not."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar, cast

T = TypeVar("T")


async def run(function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
    """Returns only when the function has, even if cancelled, so that the caller can tell when it is stuck."""
    result = function(*arguments) if inspect.iscoroutinefunction(function) else await _on_thread(function, arguments)
    return cast(T, await result if inspect.isawaitable(result) else result)


async def _on_thread(function: Callable[..., object], arguments: tuple[object, ...]) -> Any:
    """Uses no pool, which reads of one silent source would fill, and whose threads would hold up the exit."""
    outcome: Future[object] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*arguments))
        except StopIteration as error:  # a future cannot carry it
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    finished = asyncio.wrap_future(outcome)
    try:
        await asyncio.wait([finished])
    except asyncio.CancelledError:
        await asyncio.wait([finished])
        if not finished.exception() and inspect.iscoroutine(unstarted := finished.result()):
            unstarted.close()
        raise
    return finished.result()
