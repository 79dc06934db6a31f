"""`optally.profile` and `optally.range`, without PyTorch."""

import json
import pickle
import shutil
import threading
from pathlib import Path

import optally
import pytest


def calls(report):
    return {row["name"]: row["calls"] for row in report.table("ranges").to_dicts() if row["domain"] != "optally"}


def count_of(folder):
    return len(list(Path("/proc/self", folder).iterdir()))


def work(name):
    with optally.range(name):
        pass


pytestmark = pytest.mark.filterwarnings("ignore::optally.TraceWarning")


def test_each_profile_has_only_its_own_ranges():
    profiles = []
    descriptors, threads = None, None
    with optally.range("around"):
        for number in range(1, 30):
            work("between")
            with optally.profile() as profile:
                for _ in range(number):
                    work(f"run {number}")
            profiles.append(profile)
            threads = threads or count_of("task")
            descriptors = descriptors or count_of("fd") - 1
    assert count_of("task") <= threads
    for number, profile in enumerate(profiles, 1):
        assert calls(profile.report) == {"around": 1, f"run {number}": number}
        assert profile.report.summary["complete"]
    del profiles, profile
    assert count_of("fd") <= descriptors


def test_starting_again_replaces_the_recording():
    profile = optally.profile()
    for name in ("first", "second"):
        profile.start()
        work(name)
        profile.stop()
        assert calls(profile.report) == {name: 1}


@pytest.mark.parametrize(
    ("options", "recorded"),
    [({}, range(6)), ({"skip": 2}, range(2, 6)), ({"skip": 1, "steps": 3}, range(1, 4)), ({"steps": 9}, range(6))],
)
def test_steps_are_the_iterations(options, recorded):
    with optally.profile(**options) as profile:
        for step in range(6):
            with optally.range(f"step {step}"):
                work("inner")
            profile.step()
    ranges = profile.report.table("range_trace", filter="step").to_dicts()
    assert [(row["name"], row["iteration"]) for row in ranges] == [(f"step {s}", i) for i, s in enumerate(recorded)]
    assert len(profile.report.table("iterations").to_dicts()) == len(recorded)
    assert calls(optally.load(profile, steps=-1)) == {f"step {recorded[-1]}": 1, "inner": 1}
    assert [text for text in profile.report.summary["warnings"] if "GPU" not in text] == []


def test_step_may_be_called_inside_a_range():
    with optally.profile() as profile, optally.range("epoch"):
        for _ in range(3):
            with optally.range("batch"):
                profile.step()
    assert calls(profile.report) == {"epoch": 1, "batch": 3}
    assert len(profile.report.table("iterations").to_dicts()) == 3


def test_without_step_iterations_are_found_from_what_repeats():
    with optally.profile() as profile:
        for _ in range(20):
            for name in ("Conv: a", "Relu: b", "Gemm: c"):
                work(name)
    assert len(profile.report.table("iterations").to_dicts()) == 20


def test_a_saved_profile_gives_the_command_the_same_report(command, tmp_path):
    with pytest.raises(KeyError), optally.profile() as profile:
        thread = threading.Thread(target=work, args=["Conv: é"])
        thread.start()
        thread.join()
        with optally.range("fails"):
            raise KeyError
    profile.save(tmp_path / "run.optally")
    assert calls(profile.report) == {"Conv: é": 1, "fails": 1}
    assert command.json("report", tmp_path / "run.optally") == json.loads(profile.report.render("json"))
    with pytest.raises(optally.Error, match="exists"):
        profile.save(tmp_path / "run.optally")
    profile.save(tmp_path / "run.optally", force=True)
    assert optally.diff(profile, tmp_path / "run.optally").table("ops").to_dicts()[0]["name"] == "Conv: é"


def test_a_range_decorates_a_function():
    @optally.range("depth")
    def depth(levels):
        """Its own words."""
        return 1 + depth(levels - 1) if levels else 0

    with optally.profile() as profile:
        assert depth(3) == 3
    assert (calls(profile.report), depth.__doc__) == ({"depth": 4}, "Its own words.")

    async def later():
        pass

    with pytest.raises(TypeError, match="would end before its body runs"):
        optally.range("later")(later)


def test_a_range_can_be_pickled_with_the_function_that_it_decorates():
    with optally.profile() as profile, pickle.loads(pickle.dumps(optally.range(name="sent"))):
        pass
    assert calls(profile.report) == {"sent": 1}


def test_a_parents_copy_of_the_tracer_does_not_take_the_ranges(script, bin_dir, tmp_path):
    other = shutil.copy(bin_dir.parent / "lib/liboptally_tracer.so.1", tmp_path)
    code = """
        import optally
        with optally.profile() as profile, optally.range("mine"):
            pass
        print(len(profile.report.table("range_trace").to_dicts()))
    """
    assert script(code, NVTX_INJECTION64_PATH=other) == "1\n"


def test_misuse_is_named():
    with pytest.raises(optally.Error, match="has not been run"):
        optally.load(optally.profile())
    with optally.profile() as outer:
        with pytest.raises(optally.Error, match="still running"):
            optally.load(outer)
        with pytest.raises(optally.Error, match="being recorded already"):
            optally.profile().start()
        work("goes on")
    assert calls(outer.report) == {"goes on": 1}
    with optally.profile(skip=3) as short:
        short.step()
    with pytest.raises(optally.Error, match=r"skip is 3, and step\(\) was called 1 times"):
        optally.load(short)
    with pytest.raises(TypeError):
        optally.range(5)
    with pytest.raises(UnicodeEncodeError):
        optally.range("\udc80")


def test_other_libraries_nvtx_ranges_are_recorded(script):
    printed = script("""
        import optally, nvtx
        with optally.profile() as profile, nvtx.annotate("theirs"):
            pass
        print(profile.report.table("range_trace").to_dicts()[0]["name"])
    """)
    assert printed == "theirs\n"


def test_under_record_ranges_go_to_its_capture(script, command, tmp_path):
    code = """
        import optally
        with optally.range("mine"):
            try:
                optally.profile().start()
            except optally.Error as error:
                print(error)
    """
    assert "optally record is recording" in script(code, command.program, "record", "-o", "run.optally", "--")
    assert calls(optally.load(tmp_path / "run.optally")) == {"mine": 1}


def test_a_forked_child_can_run_its_own_profile(script):
    printed = script("""
        import os, optally
        def names(profile):
            print([row["name"] for row in profile.report.table("range_trace").to_dicts()], flush=True)
        with optally.profile() as parent:
            if os.fork() == 0:
                with optally.profile() as child, optally.range("child"):
                    pass
                names(child)
                os._exit(0)
            with optally.range("parent"):
                os.wait()
        names(parent)
    """)
    assert printed == "['child']\n['parent']\n"
