"""Starts recording PyTorch as soon as a program has imported torch.

`optally record --pytorch` puts this folder first on PYTHONPATH, so Python runs this file as it starts. The program's
own sitecustomize, which this one hides, runs too.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).parent


def start_recording() -> None:
    try:
        # By its path, since the program may have changed sys.path by now.
        spec = PathFinder.find_spec("optally_record", [str(HERE)])
        assert spec is not None, f"{HERE / 'optally_record'} is missing"
        sys.modules[spec.name] = module_from_spec(spec)
        import_module("optally_record.startup").start()
    except Exception as error:
        print(f"optally: PyTorch's operators are not recorded: {error!r}", file=sys.stderr)


class TorchFinder:
    """Finds torch as Python would, and starts recording at the end of its import."""

    searching = False

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "torch" or self.searching or "optally_record" in sys.modules:
            return None
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return spec
        exec_module = spec.loader.exec_module

        def exec_then_record(module: ModuleType) -> None:
            exec_module(module)
            start_recording()

        spec.loader.exec_module = exec_then_record  # type: ignore[method-assign]
        return spec


def run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if Path(entry) != HERE])
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


sys.meta_path.insert(0, TorchFinder())
run_hidden_sitecustomize()
