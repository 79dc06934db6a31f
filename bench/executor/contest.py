"""One model, and a timer for each program that can run it."""

import contextlib
import copy
import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.fusion import fuse_conv_bn_eval

from bench.executor.onnx_runtime import OnnxRuntime
from bench.executor.timing import ITERATIONS, THREADS, Command, Timer, optally_timer, run_command, timer
from bench.programs import output_of
from bench.result import Figure
from samples.export_model import build, example_inputs, export

MODELS = ["resnet50", "mobilenet_v3_large", "vit_b_16", "bert"]


def pytorch_has_gpu() -> bool:
    return bool(torch.cuda.is_available())


def fold_batch_norms(module: torch.nn.Module) -> torch.nn.Module:
    """The exporter folds a batch norm into the convolution before it, so for equal work PyTorch must too."""
    children = list(module.named_children())
    for (conv_name, conv), (norm_name, norm) in itertools.pairwise(children):
        if isinstance(conv, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d):
            setattr(module, conv_name, fuse_conv_bn_eval(conv, norm))
            setattr(module, norm_name, torch.nn.Identity())
    for child in module.children():
        fold_batch_norms(child)
    return module


@dataclass
class Contest:
    bin_dir: Path
    name: str
    model: torch.nn.Module
    file: Path
    device: str
    dtype: str
    batch: int
    iterations: int = ITERATIONS

    def __str__(self) -> str:
        place = "GPU" if self.device == "cuda" else f"{THREADS} CPU threads"
        return f"{self.name}, batch {self.batch}, {self.dtype}, {place}"

    def command(self, *options: str) -> Command:
        choices = f"--device {self.device} --dtype {self.dtype} --dim batch={self.batch}".split()
        return run_command(self.bin_dir / "optally", self.file, *choices, *options, iterations=self.iterations)

    def optally(self, *options: str) -> Timer:
        return optally_timer(self.command(*options))

    def pytorch(self, compile_mode: str | None = None) -> Timer:
        """Like optally's, an iteration on a GPU starts from pinned memory and ends with float32 on the host."""
        torch.set_num_threads(THREADS)
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        dtype = torch.float16 if self.dtype == "fp16" else torch.float32
        layout = torch.channels_last if self.dtype == "fp16" else torch.contiguous_format
        model: Any = fold_batch_norms(copy.deepcopy(self.model))
        model = model.to(self.device, dtype, memory_format=layout)
        if compile_mode:
            model = torch.compile(model, mode=compile_mode)
        inputs = list(example_inputs(self.name, self.batch).values())
        inputs = [x.to(dtype, memory_format=layout) if x.is_floating_point() else x for x in inputs]
        if self.device == "cuda":
            inputs = [x.pin_memory() for x in inputs]

        @torch.inference_mode()
        def infer() -> torch.Tensor:
            result: torch.Tensor = model(*(x.to(self.device, non_blocking=True) for x in inputs)).float()
            return result

        result = torch.empty_like(infer(), device="cpu", pin_memory=self.device == "cuda")
        return timer(infer if self.device == "cpu" else lambda: result.copy_(infer()), self.iterations)

    def onnx_runtime(self) -> Timer:
        inputs = {name: x.numpy() for name, x in example_inputs(self.name, self.batch).items()}
        return OnnxRuntime(self.file, inputs, self.batch).timer(self.iterations)

    def tracing(self) -> Figure:
        program = self.bin_dir / "bench_tracing"
        on, off = output_of(program, self.file, self.device, self.dtype, self.batch, THREADS).split()
        return Figure(f"{self}, traced", "ms", float(on), "untraced", float(off), "ratio under 1.02")


@contextlib.contextmanager
def exported(name: str) -> Iterator[tuple[torch.nn.Module, Path]]:
    model = build(name)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / f"{name}.onnx"
        export(model, example_inputs(name, batch=2), file, dynamic_batch=True)
        yield model, file
