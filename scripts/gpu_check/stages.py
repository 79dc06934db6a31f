"""What the GPU check runs, the most telling first."""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "results"
OPTALLY = ROOT / "bin" / "optally"


@dataclass(frozen=True)
class Command:
    """One check, which passes if it exits with 0."""

    name: str
    words: list[str | Path]
    env: dict[str, str] = field(default_factory=dict)
    # Whether what it prints is a result.
    shown: bool = False


@dataclass(frozen=True)
class Stage:
    name: str
    commands: list[Command] = field(default_factory=list)
    # Arguments for pytest, whose tests are the checks.
    tests: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # It needs the GPU to itself.
    timed: bool = False
    needs_program: str | None = None

    @property
    def lacks_program(self) -> bool:
        return self.needs_program is not None and shutil.which(self.needs_program) is None


def on_cuda(*paths: str, also: str = "cuda") -> list[str]:
    return [*(f"tests/{path}" for path in paths), "-k", f"cuda and ({also})"]


def captures() -> list[Command]:
    runs: dict[str, list[str | Path]] = {
        graph.stem: ["run", graph, "--device", "cuda"] for graph in sorted(ROOT.glob("samples/*.json"))
    }
    runs["resnet18-deployed"] = [*runs["resnet18"], "--optimize", "--dtype", "fp16"]
    runs["plain_cuda"] = ["record", "--", "bin/plain_cuda"]
    runs["known_work"] = ["record", "--", "bin/client_cuda", "known"]
    runs["cuda_graph"] = ["record", "--", "bin/client_cuda", "graph"]
    return [
        Command(name, [OPTALLY, verb, "--force", "-o", RESULTS / f"{name}.optally", *rest])
        for name, (verb, *rest) in runs.items()
    ]


def sanitized(tool: str, *paths: str, also: str) -> Stage:
    """Only our own kernels are checked: the libraries' are slow under the tools, and fail calls on purpose."""
    wrapper = f"compute-sanitizer --tool {tool} --error-exitcode 9 --report-api-errors no --kernel-name kns=optally"
    return Stage(
        tool, tests=on_cuda(*paths, also=also), env={"OPTALLY_TEST_WRAPPER": wrapper}, needs_program="compute-sanitizer"
    )


def benchmark(stage: str, name: str, cases: list[str]) -> Stage:
    """Each case is a process, so that running out of time costs only one."""
    words: list[str | Path] = [sys.executable, "bench/run.py", "--bin", "bin", name]
    commands = [Command(case or name, words, {"OPTALLY_CASES": case}, shown=True) for case in cases]
    return Stage(stage, commands, timed=True)


def all_stages() -> list[Stage]:
    machine = [
        Command("nvidia-smi", ["nvidia-smi"], shown=True),
        Command("self-test", [OPTALLY, "doctor", "--self-test"], shown=True),
    ]
    operators = ["nodes", "operators", "optimize", "precision", "loading"]
    own_kernels = ["ops/test_operators.py", "train/test_gradients.py"]
    with_barriers = "normalizations or reductions or movements or Normalization or Softmax"
    models = ["resnet50", "bert", "mobilenet_v3_large", "vit_b_16"]
    trained = ["mlp", "mnist_cnn", "fcn", "resnet50", "bert"]
    return [
        Stage("machine", machine),
        Stage("samples", captures(), timed=True),
        Stage("tracer", tests=on_cuda("cupti_tracer/test_gpu_tracing.py", also="not stand"), timed=True),
        Stage("operators", tests=on_cuda(*(f"ops/test_{name}.py" for name in operators))),
        Stage("reports", tests=on_cuda("cli/test_graph_tables.py", "cli/test_run.py")),
        Stage("models", tests=on_cuda("ops/test_models.py", also="not precisions and not 16_bits")),
        Stage("libraries", tests=on_cuda("ops/test_models.py", also="16_bits")),
        Stage("training", tests=on_cuda("train")),
        Stage("frameworks", tests=["tests/cupti_tracer/test_frameworks.py", "tests/cupti_tracer/test_pytorch.py"]),
        sanitized("memcheck", *own_kernels, also="random_uses or Pool or Normalization or Softmax"),
        benchmark("bench-launches", "launches", ["C.. loop", "PyTorch loop", "PyTorch resnet50"]),
        benchmark("bench-latency", "latency", [f"{model} eager" for model in models]),
        sanitized("racecheck", *own_kernels, also=with_barriers),
        sanitized("synccheck", *own_kernels, also=with_barriers),
        Stage("precisions", tests=on_cuda("ops/test_models.py", also="precisions")),
        benchmark("bench-throughput", "throughput", models),
        benchmark("bench-training", "training", [f"cuda {network}" for network in trained]),
        benchmark("bench-compiled", "latency", [f"{model} compiled" for model in models]),
        benchmark("bench-ranges", "ranges", [""]),
    ]
