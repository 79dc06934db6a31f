"""Each check's outcome, written as it happens, so that a run that is cut short loses nothing and can be resumed."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

Outcome = Literal["started", "passed", "skipped", "failed"]


@dataclass(frozen=True)
class Entry:
    stage: str
    check: str
    outcome: Outcome
    detail: str = ""


class Ledger:
    """A file of JSON lines, to which any process may add. A check's last line counts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def add(self, entry: Entry) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps(asdict(entry)) + "\n")

    def entries(self) -> list[Entry]:
        *whole_lines, _ = self.path.read_text().split("\n")
        return [Entry(**json.loads(line)) for line in whole_lines]

    def outcomes(self, stage: str) -> dict[str, Outcome]:
        return {entry.check: entry.outcome for entry in self.entries() if entry.stage == stage}

    def finished(self, stage: str) -> set[str]:
        return {check for check, outcome in self.outcomes(stage).items() if outcome != "started"}

    def forget(self, stage: str, *outcomes: Outcome) -> None:
        """Drops the stage's checks that have these outcomes, so that they run again."""
        last = self.outcomes(stage)
        kept = [entry for entry in self.entries() if entry.stage != stage or last[entry.check] not in outcomes]
        self.path.write_text("".join(json.dumps(asdict(entry)) + "\n" for entry in kept))
