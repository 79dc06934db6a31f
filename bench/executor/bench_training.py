"""optally run --train --optimize beside PyTorch eager: the same step at the same precision, and its peak memory."""

import itertools
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile

from bench.executor.contest import pytorch_has_gpu
from bench.executor.sample_module import Sample
from bench.executor.timing import THREADS, in_turns, optally_timer, run_command, timer
from bench.programs import output_of, wanted
from bench.result import Figure, Result, Unmeasured
from samples.export_model import Inputs, build, example_inputs, export

SAMPLE_ITERATIONS = {"mlp": 200, "mnist_cnn": 20, "fcn": 20}
BATCHES = {"cpu": {"resnet50": 8, "bert": 4}, "cuda": {"resnet50": 64, "bert": 32}}


@dataclass
class Job:
    name: str
    path: Path
    model: nn.Module
    inputs: Inputs
    iterations: int

    @property
    def is_text(self) -> bool:
        return self.name == "bert"


def pytorch_step(job: Job, device: str, dtype: str) -> Callable[[], float]:
    """Like optally's, a step on a GPU starts from pinned memory and ends with the loss on the host."""
    narrow = dtype == "bf16"
    model = job.model.to(device).train()
    model.zero_grad()
    inputs = list(job.inputs.values())
    if narrow and not job.is_text:
        model.to(memory_format=torch.channels_last)
        inputs = [x.to(torch.bfloat16, memory_format=torch.channels_last) for x in inputs]

    def forward(tensors: list[torch.Tensor]) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=narrow):
            return model(*[x.to(device, non_blocking=True) for x in tensors])

    with torch.no_grad():
        y = forward(inputs)
    target = torch.rand(y.shape, dtype=y.dtype) if job.is_text else torch.randint(y.shape[1], y[:, 0].shape)
    if device == "cuda":
        *inputs, target = (x.pin_memory() for x in (*inputs, target))
    weights = model.parameters()
    optimizer = torch.optim.AdamW(weights) if job.is_text else torch.optim.SGD(weights, 0.01, momentum=0.9)
    loss_of = functional.mse_loss if job.is_text else functional.cross_entropy

    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of(forward(inputs), target.to(device, non_blocking=True))
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def pytorch_peak(job: Job, step: Callable[[], float], device: str) -> int:
    """The most bytes in tensors at once, from the first step on, since that one makes the optimiser's state."""
    if device == "cuda":
        step()  # Trying algorithms takes memory that later steps do not.
        torch.cuda.reset_peak_memory_stats()
        step()
        return int(torch.cuda.max_memory_allocated())
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True, acc_events=True) as profiler:
        step()
        step()
    events = sorted(profiler.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    changes = (event.nbytes() for event in events if event.name() == "[memory]")
    held = sum(tensor.nbytes for tensor in (*job.model.state_dict().values(), *job.inputs.values()))
    return int(held + max(itertools.accumulate(changes)))


def compare(program: Path, job: Job, device: str, dtype: str) -> Iterator[Result]:
    options = ["--train", "--optimize", "--device", device, "--dtype", dtype]
    options += ["--optimizer", "adamw", "--loss", "mse"] if job.is_text else []
    step = pytorch_step(job, device, dtype)
    their_peak = pytorch_peak(job, step, device)
    summary = json.loads(output_of(*run_command(program, job.path, *options, iterations=1)))["summary"]
    our_peak = sum(int(summary["properties"][f"memory.{part}"]) for part in ("weights", "peak", "workspace"))
    command = run_command(program, job.path, *options, iterations=job.iterations)
    ours, theirs = in_turns(
        [optally_timer(command), timer(step, job.iterations)], rounds=3 if job.iterations > 2 else 2
    )

    batch = len(next(iter(job.inputs.values())))
    what = f"{job.name}, batch {batch}, {dtype}, {'GPU' if device == 'cuda' else f'{THREADS} CPU threads'}"
    speedup = 1.2 if device == "cpu" else 2 if job.name in SAMPLE_ITERATIONS else 1.1
    yield Figure(f"{what}, step", "ms", ours, "PyTorch eager", theirs, f"ratio at most {1 / speedup:.2f}")
    yield Figure(f"{what}, peak memory", "MB", our_peak / 1e6, "PyTorch eager", their_peak / 1e6, "ratio at most 1")


def measure(bin_dir: Path) -> Iterator[Result]:
    torch.set_num_threads(THREADS)
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if not pytorch_has_gpu():
        yield Unmeasured("training on a GPU", "PyTorch finds no GPU")
    for device in ["cuda", "cpu"] if pytorch_has_gpu() else ["cpu"]:
        for name, iterations in SAMPLE_ITERATIONS.items():
            if not wanted(f"{device} {name}"):
                continue
            sample = Sample(name)
            yield from compare(
                bin_dir / "optally", Job(name, sample.path, sample, sample.example, iterations), device, "fp32"
            )
        for name, batch in BATCHES[device].items():
            if not wanted(f"{device} {name}"):
                continue
            with tempfile.TemporaryDirectory() as folder:
                job = Job(
                    name,
                    Path(folder) / f"{name}.onnx",
                    build(name, training=True),
                    example_inputs(name, batch),
                    10 if device == "cuda" else 2,
                )
                export(job.model, job.inputs, job.path)
                for dtype in ["fp32", "bf16"] if device == "cuda" else ["fp32"]:
                    yield from compare(bin_dir / "optally", job, device, dtype)
