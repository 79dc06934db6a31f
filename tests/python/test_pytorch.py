"""`optally.profile` beside `torch.profiler.profile`, on real PyTorch."""

import json
import re
import sys
import threading
from collections import Counter

import optally
import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore::optally.TraceWarning")


@pytest.fixture(scope="module", autouse=True)
def empty_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU())
        self.head = torch.nn.Linear(8, 2)

    def forward(self, batch):
        return self.head(self.encoder(batch))


@pytest.fixture
def model():
    return Net()


def train(model):
    model.zero_grad()
    model(torch.ones(4, 8)).sum().backward()


def calls(report, table="ops"):
    return {row["name"]: row["calls"] for row in report.table(table).to_dicts()}


def test_it_records_the_steps_and_operators_that_torch_profiler_does(model):
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1)
    profiles = [optally.profile(model, skip=2, steps=3), torch.profiler.profile(schedule=schedule)]
    for profile in profiles:
        with profile:
            for _ in range(8):
                train(model)
                profile.step()
    ours, theirs = map(optally.load, profiles)
    assert calls(ours) == calls(theirs)
    counted = Counter(event.name for event in profiles[1].events())
    assert calls(ours, "ranges")["aten::addmm"] == counted["aten::addmm"] == 6
    assert [len(report.table("iterations").to_dicts()) for report in (ours, theirs)] == [3, 3]
    assert calls(ours, "modules") == {"Net": 3, "encoder": 3, "encoder.0": 3, "encoder.1": 3, "head": 3}


def test_the_model_names_layers_that_are_called_directly(model):
    with optally.profile(model=model) as profile:
        model.encoder(torch.ones(8))
    assert calls(profile.report, "modules") == {"encoder": 1, "encoder.0": 1, "encoder.1": 1}


def test_it_leaves_pytorch_as_it_was_and_can_run_again(model):
    def state():
        hooks = torch.nn.modules.module._global_forward_hooks
        return len(hooks), torch.export.export, torch.profiler.profile.start, sys.getprofile(), threading.getprofile()

    before = state()
    for _ in range(3):
        with optally.profile(model, lines=True, memory=True) as profile:
            train(model)
        train(model)
        assert state() == before
        assert calls(profile.report)["aten::linear"] == 2
        assert {row["function"] for row in profile.report.table("lines").to_dicts()} >= {"train", "forward"}
        assert profile.report.table("allocators").to_dicts() != []
    with torch.profiler.profile(profile_memory=True) as theirs:
        train(model)
    assert calls(optally.load(theirs))["aten::linear"] == 2


def test_a_stop_inside_a_module_leaves_nothing_open(model):
    profile = optally.profile(model)
    stop = model.head.register_forward_pre_hook(lambda *_: profile.stop())
    with profile:
        train(model)
    stop.remove()
    with profile:
        model.head(torch.ones(8))
    assert calls(profile.report, "modules") == {"head": 1}


def test_a_torch_profile_can_be_loaded_twice_and_still_exported(model, tmp_path):
    profile = torch.profiler.profile()
    with pytest.raises(optally.Error, match="recorded nothing yet"):
        optally.load(profile)
    with profile:
        train(model)
    first, second = optally.load(profile), optally.load(profile, within="aten::linear")
    assert calls(first)["aten::linear"] == calls(second)["aten::linear"] == 2
    profile.export_chrome_trace(str(tmp_path / "own.json"))
    assert json.loads(optally.load(tmp_path / "own.json").render("json")) == json.loads(first.render("json"))


def test_each_cycle_of_a_schedule_is_loaded_as_itself(model):
    steps = []

    def load(profile):
        steps.extend(row["name"] for row in optally.load(profile).table("iterations").to_dicts())

    schedule = torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=2)
    with torch.profiler.profile(schedule=schedule, on_trace_ready=load, acc_events=True) as profile:
        for _ in range(4):
            train(model)
            profile.step()
    assert steps == ["ProfilerStep#1", "ProfilerStep#3"]


def test_a_torch_profile_that_was_exported_says_what_to_load(model, tmp_path):
    with torch.profiler.profile() as profile:
        train(model)
    profile.export_chrome_trace(str(tmp_path / "own.json"))
    with pytest.raises(optally.Error, match="load the file that it wrote"):
        optally.load(profile)


def test_the_manuals_examples_run(model, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"model": model, "batches": range(13), "train": lambda _batch: train(model)}
    examples = re.findall(r"^```python\n(.*?)^```", (root / "docs/torch-profiler.md").read_text(), re.M | re.S)
    for example in examples:
        exec(example, names)
    assert calls(optally.load("theirs.json")) == calls(optally.load("ours.json"))
