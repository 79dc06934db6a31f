"""The JSON that other profilers than Kineto write: made-up files with known figures, and published ones."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.cli.made_up import by_name, event, launch, totals, write_events


def write(path, events):
    path.write_text(json.dumps(events))
    return path


def in_us(document, table, field="total_ns"):
    return {row["name"]: row[field] / 1000 for row in document["tables"][table]}


def node(name, op, start, duration, shape=(2, 3), provider="CPUExecutionProvider"):
    shapes = [{"float": shape}]
    args = {"op_name": op, "provider": provider, "input_type_shape": shapes, "output_type_shape": shapes}
    return event("Node", f"{name}_kernel_time", start, duration, **args)


def ort_kernel(name, parent, start, duration):
    args = {"stream": "13", "grid_x": "8", "grid_y": "1", "grid_z": "1", "block_x": "256"}
    return event("Kernel", name, start, duration, -1, -1, **args, **({"parent_name": parent} if parent else {}))


def ort_cuda_profile():
    """The second run is launched while the GPU is still at the first."""
    events = [event("Session", "session_initialization", 5, 900)]
    for host, gpu in ((1000, 1020), (1100, 1500)):
        events += [
            event("Session", "model_run", host, 90),
            node("stem", "Conv", host + 10, 30, provider="CUDAExecutionProvider"),
            ort_kernel("MemcpyHostToDevice", "stem_kernel_time", gpu, 10),
            ort_kernel("conv_kernel", "stem_kernel_time", gpu + 10, 300),
            node("act", "Relu", host + 40, 0, provider="CUDAExecutionProvider"),
            ort_kernel("relu_kernel", "act_kernel_time", gpu + 310, 100),
            node("flat", "Reshape", host + 40, 5, provider="CUDAExecutionProvider"),
        ]
    return [*events, ort_kernel("stray", None, 3000, 7)]


def timeline():
    devices = ["/job:localhost/replica:0/task:0/device:GPU:0", "/device:GPU:0/stream:all", "/device:GPU:0/stream:13"]
    devices.append("/device:GPU:0/memcpy")
    events = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": f"{device} Compute"}}
        for pid, device in enumerate(devices)
    ]

    def add(pids, op, name, start, duration):
        events.extend({**event("Op", op, start, duration, pid, 0), "args": {"name": name, "op": op}} for pid in pids)

    for step, duration in ((1000, 200), (2000, 300)):
        add([0], "MatMul", "dense/MatMul", step, 20)
        add([0], "Relu", "dense/Relu", step + 30, 10)
        add([1, 2], "MatMul", "dense/MatMul", step + 15, duration)
        add([1, 2], "Relu", "dense/Relu", step + 400, 50)
        add([3], "MEMCPYDtoH", "edge_1_dense/Relu", step + 460, 5)
    return {"traceEvents": events}


def pair(name, start, end, phases="BE", **fields):
    return [
        {"ph": phase, "name": name, "ts": time, "pid": 1, "tid": 1, **fields}
        for phase, time in zip(phases, (start, end), strict=True)
    ]


def mxnet_profile():
    worker = {"cat": "operator", "tid": 17343844709549807314}
    events = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
        for pid, name in enumerate(["cpu/0", "gpu/0"])
    ]
    for name, start, end in (("Convolution", 100, 400), ("DeleteVariable", 400, 400), ("Activation", 400, 450)):
        events += pair(name, start, end, **worker) + pair(name, start, end, "be", **worker, pid=9, id=5)
    events += pair("MXNDArrayWaitAll", 90, 460, "be", cat="MXNET_C_API", pid=8, id=1)
    for time, size in ((150, 4096), (420, 1024)):
        counter = {"ph": "C", "name": "Memory: gpu/0", "ts": time, "args": {"Memory: gpu/0": size}}
        events.append({**worker, **counter, "cat": "Device Storage", "pid": 7})
    return {"traceEvents": events}


def legacy_profile(prefix="aten::"):
    events = []
    for name, host, gpu in (
        ("my block", (0, 100), (5, 500)),
        (f"{prefix}linear", (10, 50), (20, 310)),
        (f"{prefix}addmm", (20, 30), (25, 300)),
        (f"{prefix}relu", (70, 9), (400, 100)),
    ):
        for pid, (start, duration) in (("CPU functions", host), ("CUDA functions", gpu)):
            events.append({"name": name, "ph": "X", "ts": start, "dur": duration, "tid": 0, "pid": pid, "args": {}})
    return events


def plain_trace():
    return [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main"}},
        {"ph": "B", "name": "frame", "ts": 0, "pid": 1, "tid": 1},
        *pair("read", 10, 30, cat="io"),
        {"ph": "X", "name": "blur", "cat": "kernel", "ts": 40, "dur": 25, "pid": 1, "tid": 1},
        {"ph": "I", "name": "vsync", "ts": 70, "pid": 1, "tid": 1},
        {"ph": "C", "name": "queue", "ts": 70, "pid": 1, "args": {"length": 3}},
        {"ph": "E", "ts": 100, "pid": 1, "tid": 1},
        *pair("request", 50, 250, "be", id="0x1"),
        {"ph": "X", "name": "decode", "ts": 0, "dur": 7, "pid": 1, "tid": "worker"},
        {},
    ]


def test_onnxruntime_kernels_belong_to_their_nodes(optally, tmp_path):
    report = optally.json("report", write(tmp_path / "profile", ort_cuda_profile()))
    assert in_us(report, "types") == {"Conv": 620, "Relu": 200, "Reshape": 0}
    assert [row["calls"] for row in report["tables"]["ops"]] == [2, 2, 2]
    assert in_us(report, "gpu") == {"conv_kernel": 600, "relu_kernel": 200, "[CUDA memcpy HtoD]": 20, "stray": 7}
    assert (report["summary"]["unattributed_ns"], report["summary"]["iterations"]) == (7000, 2)
    assert report["tables"]["api"] == report["tables"]["range_api"] == report["tables"]["launches"] == []
    assert in_us(optally.json("report", tmp_path / "profile", "--steps", "1"), "types")["Conv"] == 310


def test_onnxruntime_without_cupti_says_that_times_are_not_the_gpus(optally, tmp_path):
    profile = write(tmp_path / "profile", [each for each in ort_cuda_profile() if each["cat"] != "Kernel"])
    assert "--enable_cuda_profiling" in optally("report", profile).stdout
    assert in_us(optally.json("report", profile), "types") == {"Conv": 60, "Relu": 0, "Reshape": 10}


def test_a_node_whose_shapes_change_has_a_row_for_each(optally, tmp_path):
    events = [node("a", "Add", 10, 5, [1, 8]), node("a", "Add", 30, 9, [4, 8]), node("b", "Relu", 50, 1)]
    report = optally.json("report", write(tmp_path / "profile", events), "--table", "ops,shapes")
    assert [row["inputs"] for row in report["tables"]["ops"]] == [None, "float32(2, 3)"]
    shapes = {row["inputs"]: row["total_ns"] for row in report["tables"]["shapes"] if row["name"] == "Add: a"}
    assert shapes == {"float32(1, 8)": 5000, "float32(4, 8)": 9000}


def test_a_profile_that_onnxruntime_writes(optally, tmp_path):
    def value(name, kind=TensorProto.FLOAT, shape=(64, 64)):
        return helper.make_tensor_value_info(name, kind, shape)

    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("MatMul", ["v", "v"], ["w"], "inner")],
        "body",
        [value("i", TensorProto.INT64, []), value("go", TensorProto.BOOL, []), value("v")],
        [value("again", TensorProto.BOOL, []), value("w")],
    )
    # ONNX Runtime does not escape this.
    odd_name = 'the "first\\node'
    nodes = [
        helper.make_node("MatMul", ["x", "x"], ["a"], odd_name),
        helper.make_node("Loop", ["n", "", "a"], ["y"], "loop", body=body),
    ]
    graph = helper.make_graph(nodes, "g", [value("x")], [value("y")], [numpy_helper.from_array(np.array(4), "n")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.checker.check_model(model)
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.intra_op_num_threads = True, 1
    options.profile_file_prefix = str(tmp_path / "profile")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    for _ in range(3):
        session.run(None, {"x": np.zeros((64, 64), np.float32)})
    path = session.end_profiling()
    written = json.loads(Path(path).read_text().replace(odd_name, "first"))

    def time_of(name):
        return sum(each["dur"] for each in written if each["name"] == f"{name}_kernel_time")

    report = optally.json("report", path)
    ops = in_us(report, "ops")
    assert (ops[f"MatMul: {odd_name}"], ops["MatMul: inner"]) == (time_of("first"), time_of("inner"))
    assert [by_name(report, "ops")["MatMul: inner"][key] for key in ("calls", "outputs")] == [12, "float32(64, 64)"]
    assert in_us(report, "ranges", "host_ns")["Loop (loop)"] == time_of("loop")
    assert report["summary"]["iterations"] == 3


def test_a_timeline_counts_each_kernel_once(optally, tmp_path):
    report = optally.json("report", write(tmp_path / "timeline", timeline()))
    assert in_us(report, "ops") == {"MatMul: dense/MatMul": 500, "Relu: dense/Relu": 100}
    assert in_us(report, "gpu") == {"MatMul": 500, "Relu": 100, "[CUDA memcpy DtoH]": 10}
    assert by_name(report, "ops")["MatMul: dense/MatMul"]["min_ns"] == 200_000


def test_mxnet_counts_each_operator_once(optally, tmp_path):
    report = optally.json("report", write(tmp_path / "profile", mxnet_profile()))
    assert in_us(report, "types") == {"Convolution": 300, "Activation": 50, "DeleteVariable": 0}
    assert in_us(report, "ranges", "host_ns")["MXNDArrayWaitAll"] == 370
    assert (report["summary"]["peak_allocated_bytes"], report["summary"]["gpu_traced"]) == (4096, False)


@pytest.mark.parametrize("prefix", ["aten::", ""])
def test_nested_cuda_times_from_before_kineto_count_once(optally, tmp_path, prefix):
    report = optally.json("report", write(tmp_path / "trace", legacy_profile(prefix)))
    assert in_us(report, "ops") == {f"{prefix}linear": 310, f"{prefix}relu": 100}
    assert report["summary"]["gpu_ns"] == by_name(report, "ranges")["my block"]["gpu_total_ns"] == 410_000


@pytest.mark.parametrize("ending", ["]", "", ",\n"])
def test_any_other_trace_is_ranges_on_the_host(optally, tmp_path, ending):
    (tmp_path / "trace").write_text(json.dumps(plain_trace())[:-1] + ending)
    report = optally.json("report", tmp_path / "trace")
    assert in_us(report, "ranges", "host_ns") == {"frame": 100, "read": 20, "blur": 25, "request": 200, "decode": 7}
    assert [report["summary"][key] for key in ("gpu_ns", "ignored_events", "complete")] == [0, 1, True]


def test_a_dialect_that_shows_only_late_in_the_file(optally, tmp_path):
    names = [{"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": "t"}} for tid in range(1000)]
    plain = write(tmp_path / "plain", names + pair("late", 1, 5))
    assert in_us(optally.json("report", plain), "ranges", "host_ns") == {"late": 4}
    pytorch = write(tmp_path / "pytorch", [event("Trace", "first", 1, 5), *names, *launch("aten::mm", 10, 300, 1)])
    assert totals(optally.json("report", pytorch), "ops") == {"aten::mm": 300_000}
    assert "save it as a file" in optally("report", "/dev/stdin", input=plain.read_text(), status=2).stderr


def as_pairs(events):
    """Ends have only what the format demands."""
    for each in events:
        if each["ph"] != "X":
            yield each
            continue
        yield {key: value for key, value in each.items() if key != "dur"} | {"ph": "B"}
        yield {"ph": "E", "pid": each["pid"], "tid": each["tid"], "ts": each["ts"] + each["dur"]}


@pytest.mark.parametrize("exported", [False, True])
def test_begins_and_ends_equal_whole_events(optally, tmp_path, exported):
    events = [each for step in range(400) for each in launch("aten::mm", 100 * step, 30, step + 1)]
    whole = write_events(tmp_path / "whole", [*events, event("cuda_sync", "unread", 5, 1)])
    trace = json.loads(optally("export", whole, "-o", "/dev/stdout").stdout if exported else whole.read_text())
    pairs = write(tmp_path / "pairs", {**trace, "traceEvents": list(as_pairs(trace["traceEvents"]))})
    assert optally.json("report", pairs) == optally.json("report", whole)


def test_a_begin_without_an_end_lasts_and_an_end_without_a_begin_is_left_out(optally, tmp_path):
    events = [pair("lost", 0, 5)[1], pair("open", 10, 0)[0], *pair("inner", 20, 50)]
    assert in_us(optally.json("report", write(tmp_path / "trace", events)), "ranges", "host_ns") == {
        "open": 40,
        "inner": 30,
    }
    text = optally("report", tmp_path / "trace").stdout
    assert "1 range never closed" in text
    assert "never began" in text


PUBLISHED = {
    "onnxruntime_cpu": (370_749, "QLinearConv", 330_008),
    "tensorflow1_timeline": (698, "MatMul", 511),
    "mxnet_gpu": (78_737, "CopyCPU2GPU", 46_697),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_profiles(optally, traces, name):
    total, largest, its_time = PUBLISHED[name]
    types = in_us(optally.json("report", traces / f"other-tools/{name}.json.gz"), "types")
    assert (sum(types.values()), types[largest]) == (total, its_time)


@pytest.mark.parametrize("made", [ort_cuda_profile, timeline, mxnet_profile, legacy_profile, plain_trace, *PUBLISHED])
def test_every_command_works_and_an_export_gives_the_same_report(optally, request, tmp_path, made):
    if made in PUBLISHED:
        source = request.getfixturevalue("traces") / f"other-tools/{made}.json.gz"
    else:
        source = write(tmp_path / "trace", made())
    optally("export", source, "-o", tmp_path / "export.json")
    report = optally.json("report", source)
    assert optally.json("report", tmp_path / "export.json") == report
    optally("diff", source, tmp_path / "export.json")
    assert "<html" in optally("report", source, "--format", "html").stdout
    for style in ("nvprof", "theano", "tensorflow", "mxnet"):
        text = optally("report", source, "--style", style).stdout
        assert style == "nvprof" or all(row["name"] in text for row in report["tables"]["types"][:1])
