"""optally run --optimize on a GPU at a large batch in fp16, beside PyTorch eager with channels last."""

from collections.abc import Iterator
from pathlib import Path

from bench.executor.contest import MODELS, Contest, exported, pytorch_has_gpu
from bench.executor.timing import in_turns
from bench.programs import wanted
from bench.result import Figure, Result, Unmeasured

BATCH = 128


def measure(bin_dir: Path) -> Iterator[Result]:
    if not pytorch_has_gpu():
        yield Unmeasured("optally run on a GPU at a large batch", "PyTorch finds no GPU")
        return
    for name in filter(wanted, MODELS):
        with exported(name) as (model, file):
            contest = Contest(bin_dir, name, model, file, "cuda", "fp16", batch=BATCH)
            ours, eager = in_turns([contest.optally("--optimize"), contest.pytorch()])
            yield Figure(str(contest), "ms", ours, "PyTorch eager", eager, "ratio at most 0.769")
            yield contest.tracing()
