"""A pytest plugin that leaves out the tests which the ledger has as finished, and adds the others' outcomes to it."""

from pathlib import Path

import pytest

from scripts.gpu_check.ledger import Entry, Ledger


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ledger", type=Path)
    parser.addoption("--stage")


def pytest_configure(config: pytest.Config) -> None:
    # xdist's workers send their reports to the main process.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(Ledger(config.getoption("ledger")), config.getoption("stage")))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    finished = Ledger(config.getoption("ledger")).finished(config.getoption("stage"))
    items[:] = [item for item in items if item.nodeid not in finished]


class Recorder:
    def __init__(self, ledger: Ledger, stage: str) -> None:
        self.ledger = ledger
        self.stage = stage

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.ledger.add(Entry(self.stage, nodeid, "started"))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.ledger.add(Entry(self.stage, report.nodeid, report.outcome, report.longreprtext))
