"""Runs the shell examples of the README and the manual, and checks the rest of their text."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = ["run", "record", "capture", "report", "export", "diff", "nvprof", "doctor"]

# The blocks that would start the tests again or make a second build: how each begins, and why it is left out.
NOT_RUN = {
    "./dev demo": "`./dev test` is running this; the demo's command is the first of running-graphs.md",
    "./dev python -m pytest -m slow": "it runs the tests that are too slow for every change",
    "cmake --preset release": "tests/package installs the build that is there",
    "./dev wheel": "tests/python/test_wheel.py builds and installs a wheel, with the compiler's cache",
    "./dev emulate": "tests/emulator runs the same on the build that is there",
    "tar xf optally-gpu-check": "the bundle takes a second build",
}


def blocks(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S), 1)
    ]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def home(tmp_path, bin_dir):
    """A user's folder, with the programs that the examples name. srun stands in for Slurm's, with two tasks."""
    programs = tmp_path / ".local/bin"
    programs.mkdir(parents=True)
    (programs / "optally").symlink_to(bin_dir / "optally")
    script(programs / "srun", 'SLURM_PROCID=0 "$@" && SLURM_PROCID=1 "$@"')
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    for name in ("solver", "train"):
        (tmp_path / name).symlink_to(bin_dir / "client_c")
    script(tmp_path / "server", f"for request in $(seq 600); do {bin_dir / 'client_c'}; done")
    (tmp_path / "train.py").write_text(
        f"import subprocess\nsubprocess.run({str(bin_dir / 'client_c')!r}, check=True)\n"
    )
    return tmp_path


def provide(name, path, optally, request):
    """Makes a file that an example reads."""
    if name == "model.onnx":
        from tests.ops.oracle import ModelBuilder, onnx

        builder = ModelBuilder()
        builder.node("Relu", builder.node("MatMul", builder.input(2, 64), builder.weight(64, 64)))
        model = onnx.load(builder.save(path))
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
        onnx.save(model, path)
    elif name.endswith(".optally"):
        optally("run", ROOT / "samples/mlp.json", "--threads", 1, "-o", path)
    elif name.endswith("-runs/"):
        path.mkdir()
        provide("trace.json.gz", path / "trace.json.gz", optally, request)
    else:
        real = "nvprof_titanx_2017.nvvp" if name.endswith(".nvvp") else "kineto_v100_resnet50_2021.json.gz"
        shutil.copy(request.getfixturevalue("traces") / real, path)


def lines_to_run(block):
    """They are as printed, but that a full-size exported model runs for one iteration, which takes seconds on a CPU."""
    for line in block.replace("\\\n", "").splitlines():
        if "export_model.py" in block and re.match(r"optally run \w+\.onnx ", line):
            line = re.sub(r" --(iterations|warmup) \d+", "", line).replace(
                ".onnx", ".onnx --warmup 0 --iterations 1", 1
            )
        yield line


@pytest.mark.parametrize("start", NOT_RUN)
def test_each_exception_leaves_out_one_example(start):
    assert sum(block.values[0].startswith(start) for block in blocks("sh")) == 1


@pytest.mark.only_if(holds=lambda block: not block.startswith(tuple(NOT_RUN)))
@pytest.mark.parametrize("block", blocks("sh"))
def test_example(block, home, optally, request):
    path = os.pathsep.join([str(home / ".local/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "HOME": str(home), "OMP_NUM_THREADS": "1"}
    for line in lines_to_run(block):
        words = shlex.split(line, comments=True)
        for before, word in zip(["", *words], words, strict=False):
            is_input = before != "-o" and re.fullmatch(r"[\w-]+(\.onnx|\.optally|\.json\.gz|\.nvvp|-runs/)", word)
            if is_input and not (home / word).exists():
                provide(word, home / word, optally, request)
        result = subprocess.run(["bash", "-c", line], cwd=home, env=env, capture_output=True, text=True, timeout=420)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        for before, word in zip(["", *words], words, strict=False):
            if before in ("-o", "--log-file", ">"):
                assert list(home.glob(re.sub(r"%q{\w+}|%\w", "*", word))), f"{line}\ndid not write {word}"


@pytest.mark.parametrize("block", blocks("jsonc"))
def test_example_graph(block, optally, tmp_path):
    (tmp_path / "graph.json").write_text(block)
    rows = optally.json("run", tmp_path / "graph.json", "--threads", 1, "--iterations", 1)["tables"]["ops"]
    assert {row["name"].split(": ")[1] for row in rows} == set(re.findall(r'"name": "(\w+)"', block))


@pytest.mark.parametrize("name", ["README.md", "docs/walkthrough.md"])
def test_quoted_reports_are_what_the_command_prints(name, optally, traces):
    report = ["report", traces / "kineto_v100_resnet50_2021.json.gz"]
    printed = optally(*report).stdout + optally(*report, "--table", "evidence", "--filter", "DataLoader").stdout
    quoted = "".join(re.findall(r"^```text\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)).splitlines()
    assert len(quoted) > 10
    assert [line for line in quoted if line not in printed.splitlines()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(optally, command):
    assert re.search(rf"Examples?:\n +(optally )?{command}\b", optally(command, "--help").stdout)


def links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)


@pytest.mark.parametrize("page", list(filter(links, PAGES)), ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for name, anchor in links(page):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], name


def test_the_table_reference_is_current(bin_dir):
    generated = subprocess.run([bin_dir / "table_reference"], capture_output=True, text=True, check=True).stdout
    assert (ROOT / "docs/tables.md").read_text() == generated, "run ./dev docs"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
