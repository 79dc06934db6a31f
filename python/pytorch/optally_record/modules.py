"""Opens a range for each call of an nn.Module, from PyTorch's global forward hooks."""

from __future__ import annotations

import functools
import warnings
from contextlib import ExitStack
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils.hooks import RemovableHandle

from . import build


def start(model: torch.nn.Module | None, undo: ExitStack) -> None:
    extension = build.python_extension("modules")
    enter, leave = extension.enter, extension.leave
    undo.callback(extension.stop)
    if model is not None:
        extension.name_modules(model)

    # TorchDynamo takes is_dynamo_compiling() for a constant, so to it these are empty and break no graph.
    def before_forward(module: object, _inputs: object) -> None:
        if not is_dynamo_compiling():
            enter(module)

    def after_forward(module: object, _inputs: object, _output: object) -> None:
        if not is_dynamo_compiling():
            leave(module)

    def add_hooks() -> list[RemovableHandle]:
        return [
            register_module_forward_pre_hook(before_forward),
            register_module_forward_hook(after_forward, always_call=True),
        ]

    def remove_hooks() -> None:
        while hooks:
            hooks.pop().remove()

    hooks = add_hooks()
    undo.callback(remove_hooks)
    export = torch.export.export

    # A strict export fails if there is any global hook.
    @functools.wraps(export)
    def export_without_hooks(*arguments: Any, **keywords: Any) -> Any:
        if not hooks:
            return export(*arguments, **keywords)
        remove_hooks()
        try:
            return export(*arguments, **keywords)
        finally:
            hooks.extend(add_hooks())

    torch.export.export = export_without_hooks
    undo.callback(setattr, torch.export, "export", export)
    # The program did not add these hooks, and can do nothing about them.
    warnings.filterwarnings("ignore", message=r"Using `torch.compile\(module\)` when there are global hooks")
