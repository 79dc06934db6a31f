"""What a benchmark yields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """Our cost, and a peer's or a floor's for the same work in the same run. Lower is better."""

    what: str
    unit: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    target: str = ""

    def __str__(self) -> str:
        text = f"{self.what}: {self.ours:.4g} {self.unit}"
        if self.peer is not None:
            ratio = f", ratio {self.ours / self.peer:.3g}" if self.peer > 0 else ""
            text += f"; {self.peer_name}: {self.peer:.4g} {self.unit}{ratio}"
        return f"{text} (target: {self.target})" if self.target else text


@dataclass(frozen=True)
class Counts:
    """Figures for one piece of work that were counted in its code. Nothing was run or timed."""

    what: str
    figures: list[Figure]

    def __str__(self) -> str:
        return f"{self.what} (counts, not timings): {'; '.join(map(str, self.figures))}"


@dataclass(frozen=True)
class Table:
    """Figures as Markdown, for docs/benchmarks.md."""

    what: str
    headings: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        head, *body = (f"| {' | '.join(cells)} |" for cells in (self.headings, *self.rows))
        return "\n".join([f"{self.what}:", head, "|---" * len(self.headings) + "|", *body])


@dataclass(frozen=True)
class Unmeasured:
    what: str
    why: str

    def __str__(self) -> str:
        return f"{self.what}: unmeasured, {self.why}"


Result = Figure | Counts | Table | Unmeasured
