"""The wheel, installed in a fresh environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

# Nothing of the build's environment.
PLAIN = {"PATH": os.defpath}


def run(*command, status=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
    return result


def environment_in(folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    packages = next(folder.glob("lib/python3.*/site-packages"))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install"]
    return SimpleNamespace(python=folder / "bin/python", optally=folder / "bin/optally", packages=packages, pip=pip)


def without_our_package():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="module")
def settings(bin_dir):
    cache = (bin_dir.parent / "CMakeCache.txt").read_text().splitlines()
    return {line.split(":")[0]: line.partition("=")[2] for line in cache if line[:1].isalpha()}


@pytest.fixture(scope="module")
def wheel(root, settings, tmp_path_factory):
    """Built with the flags of the build that is there, so that the compiler's cache has nearly all of it."""
    if "OPTALLY_WHEEL" in os.environ:
        return Path(os.environ["OPTALLY_WHEEL"]).resolve()
    folder = tmp_path_factory.mktemp("wheel")
    same = ["CMAKE_COMPILE_WARNING_AS_ERROR", "CMAKE_CUDA_ARCHITECTURES"]
    flags = [f"-Ccmake.define.{name}={settings[name]}" for name in same]
    run(
        root / "dev",
        "wheel",
        "--wheel-dir",
        folder,
        *flags,
        env={**without_our_package(), "OPTALLY_WHEEL_BUILD": "build-wheel-test"},
    )
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    environment = environment_in(tmp_path_factory.mktemp("installed") / "my env")
    run(*environment.pip, "--no-index", wheel, env=without_our_package())
    return environment


def check_use(environment, folder):
    """Runs a graph, a recording and a report, through the command and the package."""
    plain = {"env": PLAIN, "cwd": folder}
    graph = environment.packages / "optally/share/optally/samples/mlp.json"
    assert "Gemm" in run(environment.optally, "run", graph, "--device", "cpu", "-o", "graph.optally", **plain).stdout
    program = "import optally\nfor _ in range(7):\n    with optally.range('mine'): pass"
    run(environment.optally, "record", "-o", "run.optally", "--", environment.python, "-c", program, **plain)
    report = json.loads(run(environment.optally, "report", "run.optally", "--format", "json", **plain).stdout)
    assert [(row["name"], row["calls"]) for row in report["tables"]["ranges"]] == [("mine", 7)]
    assert run(environment.python, "-m", "optally", "--version", **plain).stdout.startswith("optally ")
    code = """
import optally
with optally.profile() as profile, optally.range("own"): pass
print(profile.report.table("range_trace").to_dicts()[0]["name"])
print(optally.load("graph.optally").table("types", filter="Gemm").to_dicts()[0]["name"])"""
    assert run(environment.python, "-c", code, **plain).stdout == "own\nGemm\n"


def test_it_runs_a_graph_a_recording_and_a_report(installed, tmp_path):
    check_use(installed, tmp_path)


def test_it_is_what_its_name_says(wheel, installed):
    assert re.fullmatch(r"optally-[\d.]+-cp312-abi3-manylinux_2_28_\w+\.whl", wheel.name)
    assert wheel.stat().st_size < 60e6
    names = zipfile.ZipFile(wheel).namelist()
    assert {"optally/py.typed", "optally/_native.pyi", "optally/share/doc/optally/licences/nanobind/LICENSE"} <= set(
        names
    )
    binaries = [installed.packages / name for name in names if ".so" in name or name.endswith("bin/optally")]
    versions = set(re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "--version-info", *binaries).stdout))
    assert max(map(int, versions)) <= 28
    needed = set(re.findall(r"Shared library: \[(.*)\]", run("readelf", "--dynamic", *binaries).stdout))
    outside = {name.split(".so")[0] for name in needed - {path.name for path in binaries} if "ld-linux" not in name}
    assert outside <= {"libc", "libm", "libdl", "libpthread", "librt", "libcublasLt", "libcudnn", "libnvrtc"}


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
@pytest.mark.parametrize("first", ["ours()", "theirs()"])
def test_it_shares_a_process_with_the_systems_cpp_runtime(installed, steps, tmp_path, first, mode):
    """The system's may be older than ours or newer, and both use their locales."""
    source = """#include <sstream>
        extern "C" int f() { std::stringstream s; s << 1.5 << " " << 27; double d; int i; s >> d >> i; return i; }"""
    run("g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", tmp_path / "theirs.so", input=source, env=PLAIN)
    code = f"""
import ctypes, sqlite3, zlib
def theirs():
    assert ctypes.CDLL("./theirs.so", ctypes.{mode}).f() == 27
def ours():
    import optally
    assert optally.load({str(steps)!r}, within="mm").summary["gpu_ns"] == 1_500_000
    try:
        optally.load({str(steps)!r}, within="(")
    except optally.Error:
        print("raised")
{first}; ours(); theirs()"""
    assert "raised" in run(installed.python, "-c", code, env=PLAIN, cwd=tmp_path).stdout


def test_the_command_passes_on_a_programs_status_and_signals(installed, tmp_path):
    program = ["sh", "-c", "grep SigIgn /proc/self/status; exit 7"]
    recorded = run(installed.optally, "record", "--", *program, status=7, env=PLAIN, cwd=tmp_path)
    assert recorded.stdout == run(*program, status=7).stdout


def test_a_project_embeds_the_tracer_from_it(installed, settings, tmp_path):
    prefix = run(installed.python, "-c", "import optally; print(optally.cmake_prefix_path())", env=PLAIN).stdout.strip()
    given = {"CMAKE_PREFIX_PATH": prefix, "CMAKE_CUDA_COMPILER": "NOTFOUND"}
    given |= {name: settings[name] for name in ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER")}
    sample = Path(prefix) / "share/optally/samples/embed"
    run("cmake", "-S", sample, "-B", tmp_path, "-G", "Ninja", *(f"-D{name}={value}" for name, value in given.items()))
    run("cmake", "--build", tmp_path, "--target", "record_only")
    run(tmp_path / "record_only", tmp_path / "capture", env=PLAIN)
    assert "step" in run(installed.optally, "report", tmp_path / "capture", env=PLAIN).stdout


def has_cuda(bin_dir):
    return (Path(bin_dir).parent / "lib/liboptally_cuda.so").exists()


@pytest.mark.only_if(holds=lambda: has_cuda(os.environ.get("OPTALLY_BIN", "build/bin")))
def test_nvidias_libraries_are_found_in_their_wheels_folders(installed, bin_dir, tmp_path):
    """The build's own libraries stand where NVIDIA's wheels put theirs, and CUPTI's stand-in does too."""
    module = installed.packages / "optally/lib/liboptally_cuda.so"
    used = re.findall(
        r"=> (\S+/lib(?:cublasLt|cudnn|nvrtc)\.so\.\d+)", run("ldd", bin_dir.parent / "lib" / module.name).stdout
    )
    cupti = bin_dir.parent / "lib/stand-in/libcupti.so.13"
    nvidia = installed.packages / "nvidia"
    try:
        for library in [*map(Path, used), cupti]:
            folder = nvidia / ("cudnn" if "cudnn" in library.name else "cu13") / "lib"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / library.name).symlink_to(library)
        found = re.findall(r"lib(?:cublasLt|cudnn|nvrtc)\S+ => (.*) \(", run("ldd", module, env=PLAIN).stdout)
        assert [Path(os.path.normpath(path)).parents[2] for path in found] == [nvidia] * 3
        record = [installed.optally, "record", "--format", "json", "--log-file", "report.json", "--"]
        run(*record, bin_dir / "client_stand_in", "graph", env=PLAIN, cwd=tmp_path)
        assert json.loads((tmp_path / "report.json").read_text())["summary"]["gpu_ns"] > 0
    finally:
        shutil.rmtree(nvidia)


@pytest.fixture
def repository(root, tmp_path):
    """The checkout as it stands, committed."""
    copy = tmp_path / "repository"
    for name in run("git", "-C", root, "ls-files", "--cached", "--others", "--exclude-standard").stdout.splitlines():
        if (root / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, copy / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", "-C", copy, *command)
    return f"git+{copy.as_uri()}"


def test_pip_says_what_a_build_from_git_lacks(repository, tmp_path):
    (tmp_path / "bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.search("conda|mamba", program.name):
            (tmp_path / "bin" / program.name).symlink_to(program)
    env = {name: value for name, value in without_our_package().items() if not re.match("CONDA|MAMBA|OPTALLY", name)}
    failed = run(
        *environment_in(tmp_path / "env").pip, repository, status=1, env={**env, "PATH": str(tmp_path / "bin")}
    )
    assert "install micromamba, mamba or conda first" in failed.stderr
    assert "OPTALLY_OWN_PACKAGES" in failed.stderr


@pytest.mark.slow
def test_pip_builds_it_from_git(repository, tmp_path):
    environment = environment_in(tmp_path / "env")
    run(*environment.pip, repository, env=without_our_package())
    check_use(environment, tmp_path)
