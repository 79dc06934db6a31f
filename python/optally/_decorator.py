"""What `optally.range` does when it is used as a decorator."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any


def decorate(range_: AbstractContextManager[None], function: Callable[..., Any]) -> Callable[..., Any]:
    suspends = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    if any(test(function) for test in suspends):
        raise TypeError(
            f"a range around {function.__qualname__} would end before its body runs: use `with optally.range(...)` "
            "inside it, between its `await` or `yield` expressions"
        )

    @functools.wraps(function)
    def in_range(*arguments: Any, **keywords: Any) -> Any:
        with range_:
            return function(*arguments, **keywords)

    return in_range
