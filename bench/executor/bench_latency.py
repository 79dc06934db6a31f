"""optally run --optimize on a GPU at batch 1, beside PyTorch eager and torch.compile."""

from collections.abc import Iterator
from pathlib import Path

from bench.executor.contest import MODELS, Contest, exported, pytorch_has_gpu
from bench.executor.timing import in_turns
from bench.programs import wanted
from bench.result import Figure, Result, Unmeasured

# A case's name, torch.compile's mode, and what the figure says. Compiling takes a minute or so for each model.
PEERS = [
    ("eager", None, "PyTorch eager", "ratio at most 0.333"),
    ("compiled", "reduce-overhead", "torch.compile, reduce-overhead", "ratio at most 1"),
]


def measure(bin_dir: Path) -> Iterator[Result]:
    if not pytorch_has_gpu():
        yield Unmeasured("optally run on a GPU at batch 1", "PyTorch finds no GPU")
        return
    for name in MODELS:
        for case, mode, peer, target in PEERS:
            if not wanted(f"{name} {case}"):
                continue
            with exported(name) as (model, file):
                contest = Contest(bin_dir, name, model, file, "cuda", "fp16", batch=1, iterations=100)
                ours, theirs = in_turns([contest.optally("--optimize"), contest.pytorch(mode)])
                yield Figure(str(contest), "ms", ours, peer, theirs, target)
