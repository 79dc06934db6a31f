"""What users see on GPUs and installations that one real machine cannot show."""

import functools
import json
import re

import pytest

from tests.conftest import Optally
from tests.ops.onnx_data import OPERATORS
from tests.ops.oracle import ModelBuilder

T4 = {"OPTALLY_EMULATED_SM": "75"}
UNTRACED = {"OPTALLY_CUPTI": "/nowhere/libcupti.so"}
ONCE = ["--warmup", 0, "--iterations", 1]


@pytest.fixture
def emulated(bin_dir):
    return functools.partial(Optally(bin_dir.parent / "emulated" / "emulate"), "optally")


@pytest.fixture
def report(emulated, root):
    def run(*options, graph=root / "samples/mlp.json", env=None):
        return json.loads(emulated("run", graph, *options, "--format", "json", env=env).stdout)

    return run


def test_the_report_names_the_device_as_emulated(report):
    assert report(*ONCE)["summary"]["device"] == "Emulated device, not a GPU"


def test_refused_code_gives_the_real_error_the_versions_and_a_way_out(emulated, root):
    env = {"OPTALLY_EMULATED_SM": "86", "OPTALLY_EMULATED_LOAD_ERROR": "222"}
    message = emulated("run", root / "samples/mlp.json", env=env, status=3).stderr
    for part in ("cudaErrorUnsupportedPtxVersion", "compute capability 8.6", "./dev build", "ARCHITECTURES=86"):
        assert part in message
    assert re.search(r"driver for CUDA 13\.0, CUDA runtime \d+\.\d+, cuDNN 9\.[\d.]+, cuBLAS \d+", message)


def test_a_gpu_before_volta_is_sent_to_the_cpu(emulated, root):
    message = emulated("run", root / "samples/mlp.json", env={"OPTALLY_EMULATED_SM": "61"}, status=3).stderr
    assert "optally needs 7.0" in message and "--device cpu" in message


def test_bf16_before_ampere_is_refused_in_a_sentence(emulated, root):
    message = emulated("run", root / "samples/mnist_cnn.json", "--dtype", "bf16", env=T4, status=3).stderr
    assert "bf16 needs compute capability 8.0" in message and "--dtype fp16" in message
    assert len(message.splitlines()) <= 2


@pytest.mark.parametrize(("env", "label"), [({}, "tf32"), (T4, "fp32")])
def test_tf32_is_named_only_where_it_exists(report, env, label):
    assert report(*ONCE, "--dtype", "tf32", env=env)["summary"]["properties"]["dtype"] == label


def test_optimize_has_an_operator_table_where_the_gpu_is_untraced(report):
    found = report("--optimize", "--iterations", 3, env=UNTRACED)
    assert [row["calls"] for row in found["tables"]["ops"]] == [3] * 4
    assert "did not replay" in str(found["summary"])


def test_idle_time_before_the_timed_phase_is_no_finding(report, root):
    """The emulated device's clock is idle for nearly all of each iteration, the warm-up's too."""
    found = report("--warmup", 1, "--iterations", 2, graph=root / "samples/mnist_cnn.json")
    assert 0 < max(row["percent"] for row in found["tables"]["findings"]) <= 100


def test_a_kernels_name_says_which_operator_it_is(report, emulated, tmp_path):
    model = ModelBuilder()
    x, odd = model.input(2, 8, 8, 8), model.input(2, 1, 8, 1)
    whole = model.node("Cast", model.input(2, 8, 8, 8), to=7)
    for op in ["Relu", "Gelu", "Sin", "Floor", "Softmax", "LogSoftmax"]:
        model.node(op, x)
    for op in ["Add", "Sub", "Pow", "Less"]:
        model.node(op, odd, x)
    for op in ["Mul", "BitwiseAnd"]:
        model.node(op, whole, whole)
    for op in ["MaxPool", "AveragePool"]:
        model.node(op, x, kernel_shape=[2, 2])
        model.node(op, x, kernel_shape=[2, 2], dilations=[2, 2])
    model.node("Where", model.node("Greater", x, odd), x, odd)
    model.node("LayerNormalization", x, model.weight(8))
    model.node("BatchNormalization", x, *(model.weight(8, low=0.5) for _ in range(4)))
    path = model.save(tmp_path / "model.onnx")

    kernels = report(*ONCE, graph=path)["tables"]["range_gpu"]
    by_operator = [
        (row["range"].split(":")[0], row["name"]) for row in kernels if row["range"].split(":")[0] in OPERATORS
    ]
    assert len(by_operator) == len(model.nodes)
    assert [(op, name) for op, name in by_operator if not re.search(rf"::{op}\b", name)] == []
    assert "  Elementwise<Relu," in emulated("run", path, *ONCE, "--top", 99).stdout


@pytest.mark.parametrize(
    ("env", "line", "text"),
    [
        (UNTRACED, "Launches", "0 of 10"),
        ({"OPTALLY_EMULATED_LOAD_ERROR": "209"}, "Back end", "cudaErrorNoKernelImageForDevice"),
        ({"STAND_IN_FATAL_AFTER_CALLS": "12"}, "Capture", "incomplete"),
    ],
    ids=["no CUPTI", "no code", "CUPTI dies"],
)
def test_the_self_test_says_what_is_wrong(emulated, env, line, text):
    output = emulated("doctor", "--self-test", env=env, status=3).stdout
    assert re.search(rf"^{line} +FAILED .*{text}", output, re.M)
    assert re.search(r"^Self-test +FAILED", output, re.M)
