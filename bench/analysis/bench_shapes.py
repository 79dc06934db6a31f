"""Traces with very many ranges open at once, kernels running at once, or streams, each beside one a tenth its size."""

from collections.abc import Iterator
from pathlib import Path

from bench.analysis import shapes
from bench.analysis.timing import cost_of, scratch
from bench.result import Figure, Result

SHAPES = [
    ("open ranges", shapes.open_ranges, 100_000),
    ("overlapping kernels", shapes.overlapping_kernels, 50_000),
    ("streams", shapes.many_streams, 50_000),
    ("distinct nested ranges", shapes.nested_ranges, 3_000),
]


def measure(bin_dir: Path) -> Iterator[Result]:
    with scratch(bin_dir) as folder:
        export = Path(folder) / "export.json"
        commands: dict[str, list[str | Path]] = {
            "export": ["export", "-o", export],
            "JSON report": ["report", "--format", "json"],
            "HTML report": ["report", "--format", "html"],
        }
        for name, events, count in SHAPES:
            traces = [shapes.write_trace(Path(folder) / f"{size}.json", events(size)) for size in (count // 10, count)]
            for output, arguments in commands.items():
                small, large = (cost_of(bin_dir / "optally", *arguments, trace, output=export) for trace in traces)
                what = f"{output} of {count:,} {name}"
                yield Figure(what, "s", large.seconds, "a tenth as many", small.seconds, "under 1 s, and about 10")
                yield Figure(what, "MB", large.megabytes)
