"""Spells keywords as the command's options, which the native module parses."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
Arguments = list[tuple[str, str]]


class PartOptions(TypedDict, total=False):
    """Which work is reported on."""

    steps: str | int | slice | None
    within: str | None
    from_: str | None
    to: str | None


class ScopeOptions(PartOptions, total=False):
    """Which work is reported on, and how it is classed."""

    phase: str | Sequence[str] | None
    iteration_range: str | None
    category: Mapping[str, str] | str | Sequence[str] | None


class RowOptions(TypedDict, total=False):
    """Which rows of a table are wanted, and in what order."""

    sort: str | None
    ascending: bool
    top: int | None
    filter: str | None


class Options(ScopeOptions, RowOptions, total=False):
    """All of those."""


LISTS = {"category", "phase", "table"}


def texts_of(name: str, value: Any) -> list[str]:
    if value is None or value is False or (name == "ascending" and not value):
        return []
    if name == "steps" and isinstance(value, slice) and value.step is None:
        return [":".join("" if bound is None else str(bound) for bound in (value.start, value.stop))]
    if name == "category" and isinstance(value, Mapping):
        return [f"{category}={pattern}" for category, pattern in value.items()]
    if name in LISTS and not isinstance(value, str):
        return [text for item in value for text in texts_of(name, item)]
    if name in ("phase", "table"):
        return str(value).split(",")
    # A compiled regular expression would otherwise be taken for the pattern `re.compile(...)`.
    if not isinstance(value, str) and not hasattr(value, "__index__"):
        raise TypeError(f"{name} cannot be a {type(value).__name__}")
    return [str(value)]


def spell(keywords: Mapping[str, Any]) -> Arguments:
    return [
        ("--" + name.rstrip("_").replace("_", "-"), text)
        for name, value in keywords.items()
        for text in texts_of(name, value)
    ]


def only(keywords: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """Those that one of the classes above has."""
    return {name: value for name, value in keywords.items() if name in kind.__annotations__ and value is not None}


def check_keywords(keywords: Mapping[str, Any], kind: type) -> None:
    if unknown := [name for name in keywords if name not in kind.__annotations__]:
        raise TypeError(f"there is no option {unknown[0]!r}; choose from {', '.join(kind.__annotations__)}")


def list_paths(paths: Paths | None) -> list[str]:
    if paths is None:
        return []
    many = [paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths
    for path in (many := list(many)):
        if not isinstance(path, (str, bytes, os.PathLike)):
            raise TypeError(f"expected a path, not a {type(path).__name__}")
    return [os.path.expanduser(os.fsdecode(path)) for path in many]  # noqa: PTH111 (a Path would drop a final slash)
