"""Takes the place of bench/run.py in a rehearsal, so that the benchmarks' GPU halves execute.

optally runs on the emulated device, and PyTorch on the CPU while it claims to have a GPU. Models and counts are tiny,
and no figure is shown.
"""

import sys

import torch
import torchvision

from bench import real_run, result
from bench.executor import bench_latency, bench_throughput, bench_training, contest, timing
from samples import export_model


class CudaOnCpu(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        if function is torch.Tensor.pin_memory:
            return arguments[0]

        def moved(value):
            return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

        options = {name: moved(value) for name, value in (options or {}).items() if name != "pin_memory"}
        return function(*map(moved, arguments), **options)


def build(name, training=False):
    if name in export_model.TEXT_MODELS:
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 1000}
        return export_model.build(name, training=training, intermediate_size=64, **sizes)
    return torch.nn.Sequential(
        torchvision.ops.Conv2dNormActivation(3, 8), torch.nn.Flatten(), torch.nn.Linear(8 * 8 * 8, 10)
    ).train(training)


def example_inputs(name, batch):
    return export_model.example_inputs(name, batch, size=8)


for module in (contest, bench_training):
    module.build, module.example_inputs = build, example_inputs
bench_throughput.BATCH = 3
bench_training.SAMPLE_ITERATIONS = dict.fromkeys(bench_training.SAMPLE_ITERATIONS, 1)
timing.WARMUP = 0
result.Figure.__str__ = lambda figure: (
    f"{figure.what}: rehearsed" + (f" beside {figure.peer_name}" if figure.peer_name else "")
)

real_compile, real_autocast = torch.compile, torch.autocast
torch.compile = lambda model, mode: real_compile(model, backend=lambda graph, inputs, **_: graph, mode=mode)
torch.autocast = lambda device, *arguments, **options: real_autocast("cpu", *arguments, **options)
torch.cuda.reset_peak_memory_stats = lambda: None
torch.cuda.max_memory_allocated = lambda: 1
for module in (bench_latency, bench_throughput, bench_training):
    module.pytorch_has_gpu = lambda: True

with CudaOnCpu():
    sys.exit(real_run.main())
