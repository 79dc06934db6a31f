"""No command destroys a file that it was not asked to replace, or leaves half of one."""

import os
import shutil
import signal
import stat
import subprocess
import sys

import pytest


@pytest.fixture
def folder(tmp_path, root):
    shutil.copy(root / "samples/mlp.json", tmp_path / "g.json")
    (tmp_path / "link.json").symlink_to("g.json")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("run g.json -o g.json --force", 2),
        ("run g.json --log-file link.json --force", 2),
        ("run g.json -o x --log-file ./x", 2),
        ("record -o x --log-file x -- touch ran", 2),
        ("record -o g.json --force -- cat g.json", 2),
        ("nvprof -o x --log-file ./x touch ran", 5),
    ],
)
def test_one_file_cannot_have_two_roles(optally, folder, arguments, status):
    before = contents(folder)
    assert "the same file" in optally(*arguments.split(), cwd=folder, status=status).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("text", ["== My notes ==\n", "==123== Memcheck, a memory error detector\n", "="])
def test_nvprof_does_not_take_other_files_for_its_log(optally, tmp_path, text):
    (tmp_path / "log").write_text(text)
    optally("nvprof", "--log-file", tmp_path / "log", "true", status=5)
    assert (tmp_path / "log").read_text() == text


def test_a_replaced_report_keeps_its_mode(optally, tmp_path):
    log = tmp_path / "log"
    log.write_text("old")
    log.chmod(0o640)
    optally("record", "--force", "--log-file", log, "--", "true")
    assert "Nothing was recorded" in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o640


@pytest.mark.parametrize("existed", [False, True])
def test_a_file_that_appears_meanwhile_is_not_replaced(optally, tmp_path, existed):
    if existed:
        (tmp_path / "log").write_text("old")
    command = ["sh", "-c", "rm -f log; echo newer > log"]
    result = optally("record", "--force", "--log-file", "log", "--", *command, cwd=tmp_path, status=2)
    assert (tmp_path / "log").read_text() == "newer\n"
    (kept,) = tmp_path.glob("log.*")
    assert kept.name in result.stderr
    assert "Nothing was recorded" in kept.read_text()


def test_a_kill_leaves_no_part_of_a_report(optally, tmp_path):
    (tmp_path / "out").mkdir()
    program = [sys.executable, "-c", "print(flush=True); input()"]
    command = [optally.program, "record", "--log-file", tmp_path / "out/log", "--", *program]
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert not list((tmp_path / "out").iterdir())
