"""ONNX Runtime on the CPU at its best: all its fusions and layout changes, and no copies to or from Python."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime

from bench.executor.timing import THREADS, Timer, timer


class OnnxRuntime:
    def __init__(self, file: Path, inputs: Mapping[str, Any], batch: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        options.add_free_dimension_override_by_name("batch", batch)  # So that it can fold shapes too.
        self.session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self.inputs = {each.name: inputs[each.name] for each in self.session.get_inputs()}
        self.binding = self.session.io_binding()
        for name, values in self.inputs.items():
            self.binding.bind_cpu_input(name, values)
        for output in self.session.get_outputs():
            self.binding.bind_output(output.name)

    def run(self) -> None:
        self.session.run_with_iobinding(self.binding)

    def first_output(self) -> Any:
        return self.binding.copy_outputs_to_cpu()[0]

    def timer(self, iterations: int) -> Timer:
        def median_ms() -> float:
            median = timer(self.run, iterations)()
            time.sleep(0.1)  # Its threads spin for a while, which would slow the next contestant.
            return median

        return median_ms
