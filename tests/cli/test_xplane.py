"""The profiles of JAX and TensorFlow 2: published ones, and made-up ones for what those lack."""

import gzip
import json
import random
import re
from collections import Counter

import pytest

from tests.cli.made_up import by_name, totals
from tests.cli.xspace import event, gpu_planes, hlo_program, launch, write_json, write_xplane

REAL = ["jax_mi300.xplane.pb", "tensorflow2_gpu.xplane.pb", "tensorflow2_host.trace.json.gz"]


@pytest.fixture(params=["xplane", "json"])
def report(request, optally, tmp_path):
    write, name = (write_xplane, "h.xplane.pb") if request.param == "xplane" else (write_json, "h.trace.json.gz")
    return lambda planes, *options: optally.json("report", write(tmp_path / name, planes), *options)


def warnings(document):
    return " ".join(document["summary"]["warnings"])


def calls_and_times(document, table="ops"):
    return {row["name"]: (row["calls"], row["total_ns"] / 1000) for row in document["tables"][table]}


def hlo(name, scope="", module="jit_f", **more):
    return {"hlo_op": name, "hlo_module": module, "name": scope, "tf_op": "XlaModule:", **more}


def test_tensorflow_on_gpus(optally, traces):
    document = optally.json("report", traces / "other-tools/tensorflow2_gpu.xplane.pb")
    assert document["summary"]["gpu_ns"] == 30_162_105
    assert sum(row["calls"] for row in document["tables"]["gpu"]) == 1556
    types = totals(document, "types")
    assert (types["Cast"], types["RandomUniform"]) == (12_725_211, 7_908_309)
    assert document["summary"]["launches_without_record"] == 0


def test_jax_on_eight_gpus(optally, traces):
    document = optally.json("report", traces / "other-tools/jax_mi300.xplane.pb")
    assert document["summary"]["gpu_ns"] == 28_137_077
    assert sum(row["calls"] for row in document["tables"]["gpu"]) == 235
    # Five runs on each GPU. The convolution launches two kernels.
    operators = calls_and_times(document)
    assert (operators["input_transpose_fusion"], operators["cudnn-conv.1"]) == ((40, 14344.140), (40, 12531.616))
    assert [(row["line"], row["total_ns"]) for row in document["tables"]["lines"]] == [(23, 14_344_140 + 12_531_616)]


def test_tensorflow_on_the_host(optally, traces):
    path = traces / "other-tools/tensorflow2_host.trace.json.gz"
    document = optally.json("report", path)
    assert totals(document, "ops")["GatherV2: GatherV2"] == 158_479_000
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    dense = by_name(document, "modules")["sequential_1.dense_2"]
    for column, scope in [
        ("forward_ns", "sequential_1/dense_2/"),
        ("backward_ns", "gradient_tape/sequential_1/dense_2/"),
    ]:
        assert dense[column] == 1000 * sum(round(e["dur"]) for e in events if e.get("name", "").startswith(scope))


@pytest.mark.parametrize("name", REAL)
def test_an_export_reports_as_its_source(optally, traces, tmp_path, name):
    source, export = traces / "other-tools" / name, tmp_path / "export.json"
    optally("export", source, "-o", export)
    assert optally.json("report", export)["tables"] == optally.json("report", source)["tables"]
    optally("diff", source, export, "--fail-above", "1")


@pytest.mark.parametrize("name", REAL)
def test_every_layout_names_the_largest_operator(optally, traces, name):
    source = traces / "other-tools" / name
    largest = optally.json("report", source, "--table", "types")["tables"]["types"][0]["name"]
    for options in (["--style", "theano"], ["--style", "tensorflow"], ["--style", "mxnet"], ["--style", "nvprof"]):
        assert largest in optally("report", source, *options).stdout, options
    assert "<html" in optally("report", source, "--format", "html").stdout


def test_work_belongs_to_its_tensorflow_op_whether_or_not_the_host_has_that(report):
    matmul, relu = "model/dense_1/MatMul:MatMul", "model/dense_1/Relu:Relu"
    gradient, update = "gradient_tape/model/dense_1/MatMul:MatMul", "Adam/update_0/ResourceApplyAdam:ResourceApplyAdam"
    host = [
        event("EagerExecute: __inference_step_7", 0, 1000),
        event("__inference_step_7:__inference_step_7", 1, 990),
        event(matmul, 10, 50, shape="(float[8,64];float[64,32])"),
    ]
    launches = [
        launch(1, "gemm", 20, 30, tf_op=matmul),
        launch(2, "split_k", 30, 5, tf_op=matmul),
        launch(3, "relu", 100, 7, tf_op=relu),
        launch(4, "gemm", 200, 60, **{"level 0": gradient}),
        launch(5, "adam", 300, 11, tf_op=update),
        launch(6, "other", 400, 3),
    ]
    document = report(gpu_planes(launches, host), "--table", "ops,modules,module_types,shapes,api")
    assert calls_and_times(document) == {
        "MatMul: model/dense_1/MatMul": (1, 35),
        "Relu: model/dense_1/Relu": (1, 7),
        "MatMul: gradient_tape/model/dense_1/MatMul": (1, 60),
        "ResourceApplyAdam: Adam/update_0/ResourceApplyAdam": (1, 11),
    }
    modules = {row["name"]: (row["forward_ns"], row["backward_ns"]) for row in document["tables"]["modules"]}
    assert modules == {"model": (42_000, 60_000), "model.dense_1": (42_000, 60_000)}
    assert by_name(document, "module_types").keys() == {"model", "dense"}
    assert "float(8, 64), float(64, 32)" in [row["inputs"] for row in document["tables"]["shapes"]]
    assert calls_and_times(document, "api") == {"cuLaunchKernel": (6, 12)}


@pytest.mark.parametrize(
    ("scope", "module", "backward"),
    [
        ("jit(f)/jit(main)/Net/Dense_0/dot_general", "f.Net.Dense_0", False),
        ("jit(f)/jvp(Net)/while/body/Dense_0/transpose[permutation=(1, 0)]", "f.Net.Dense_0", False),
        ("jit(f)/transpose(jvp(Net))/Dense_0/dot_general", "f.Net.Dense_0", True),
        ("jit(f)/transpose(jvp())/mul;jit(f)/other/add", "f", True),
        ("jit(f)/transpose(jvp(Net))/Block_1/jvp(Net)/Block_1/checkpoint/tanh", "f.Net.Block_1", True),
        ("jit(f)/vmap(attention/heads)/exp", "f.attention.heads", False),
        ("replica_3/StatefulPartitionedCall/net/conv_2/Conv2D", "net.conv_2", False),
        ("SGD/gradients/net/conv_2/Conv2D_grad/Conv2DBackpropInput", "net.conv_2", True),
    ],
)
def test_scopes_give_modules_and_passes(report, scope, module, backward):
    document = report(gpu_planes([launch(1, "k", 10, 5, **hlo("fusion.1", scope))]))
    deepest = max(document["tables"]["modules"], key=lambda row: len(row["name"]))
    assert (deepest["name"], deepest["total_ns"], deepest["backward_ns"]) == (module, 5000, 5000 * backward)


def test_instructions_of_one_name_stay_apart_and_an_annotation_is_none(report):
    launches = [
        launch(1, "k", 10, 5, **hlo("fusion", module="jit_f")),
        launch(2, "k", 20, 7, **hlo("fusion", module="jit_g")),
        launch(3, "k", 30, 9, **hlo("copy", module="jit_g")),
    ]
    document = report(gpu_planes(launches, [event("copy", 0, 100)]))
    assert calls_and_times(document) == {"fusion in jit_f": (1, 5), "fusion in jit_g": (1, 7), "copy": (1, 9)}


def test_steps_are_iterations_and_can_be_chosen(report):
    steps = [event("train", 100 * number, 90, step_num=number) for number in range(3)]
    launches = [launch(number + 1, "k", 100 * number + 5, 10 + number, **hlo("dot.1")) for number in range(3)]
    planes = gpu_planes(launches, steps)
    assert [row["gpu_ns"] for row in report(planes, "--table", "iterations")["tables"]["iterations"]] == [
        10_000,
        11_000,
        12_000,
    ]
    assert report(planes, "--steps", "1:")["summary"]["gpu_ns"] == 23_000


def test_copies_and_derived_lines(report):
    details = "kind_src:pageable kind_dst:device size:4096 dest:0 async:1"
    planes = gpu_planes(
        [
            launch(1, "MemcpyH2D", 10, 4, memcpy_details=details),
            launch(2, "Memset", 20, 1, memset_details="num_bytes:8"),
        ]
    )
    planes["/device:GPU:0"]["XLA Ops"] = [event("fusion", 20, 4)]
    document = report(planes, "--table", "gpu_trace")
    assert [(row["name"], row["bytes"]) for row in document["tables"]["gpu_trace"]] == [
        ("[CUDA memcpy HtoD]", 4096),
        ("[CUDA memset]", 8),
    ]
    assert (document["summary"]["gpu_ns"], document["summary"]["ignored_events"]) == (5000, 1)


def test_work_whose_launch_was_dropped_keeps_its_operator(report):
    launches = [(None, launch(number + 1, "k", 50 * number + 1, 20, **hlo("dot.1"))[1]) for number in range(3)]
    document = report(gpu_planes(launches))
    assert calls_and_times(document) == {"dot.1": (3, 60)}
    assert document["tables"]["api"] == []


def test_a_thunk_lasts_until_its_end_on_any_thread_and_a_loop_is_no_operator(report):
    first = [
        event("while.1", 0, 500, **hlo("while.1")),
        event("dot.1", 10, 1, **hlo("dot.1")),
        event("add.1", 20, 5, **hlo("add.1")),
        event("end: add.1", 24, 0.5),
        event("dot.1", 200, 1, **hlo("dot.1")),
        event("end: while.1", 499, 0.5),
    ]
    second = [event("end: dot.1", 109, 1), event("end: dot.1", 349, 1)]
    assert calls_and_times(report({"/host:CPU": {"a": first, "b": second}})) == {"dot.1": (2, 250), "add.1": (1, 5)}


def test_a_tpus_work_is_said_to_be_missing(report):
    document = report({"/host:CPU": {"a": [event("x", 1, 5)]}, "/device:TPU:0": {"XLA Ops": [event("fusion", 1, 5)]}})
    assert "another accelerator's events (/device:TPU:0)" in warnings(document)


def test_a_negative_duration_costs_only_its_event(report):
    document = report({"/host:CPU": {"a": [event("a:Add", 1, 5), event("b:Mul", 10, -3)]}})
    assert calls_and_times(document) == {"Add: a": (1, 5)}
    assert "1 bad event" in warnings(document)


def test_a_command_buffers_kernels_find_their_fusions(optally, tmp_path):
    buffer = hlo("command_buffer_2", program_id=4)
    kernels = [("loop_add_fusion_1", 5), ("sm90_gemm", 40), ("twin_fusion", 7), ("twin_fusion", 7)]
    launches = [launch(1, name, 10 + 50 * index, time, **buffer) for index, (name, time) in enumerate(kernels)]
    launches = [(event("cuGraphLaunch (CudaGraph:3)", 5, 2, correlation_id=1), None)] + [(None, k) for _, k in launches]
    program = hlo_program(loop_add_fusion_1="jit(f)/head/add", twin_fusion="jit(f)/a/mul", twin_fusion_1="jit(f)/b/mul")
    document = optally.json("report", write_xplane(tmp_path / "h.pb", gpu_planes(launches), {"jit_f(4)": program}))
    assert totals(document, "ops") == {"loop_add_fusion.1": 5000, "command_buffer_2": 40_000, "twin_fusion": 14_000}
    assert totals(document, "modules") == {"f": 5000, "f.head": 5000}
    assert "1 GPU record in command buffers" in warnings(document)


def test_allocations_give_the_peak(optally, tmp_path):
    def memory(name, time, size, total):
        return event(name, time, 0, allocator_name="GPU_0_bfc", allocation_bytes=size, bytes_allocated=total, addr=size)

    host = [
        event("big:Tile", 10, 20),
        memory("MemoryAllocation", 15, 4096, 5096),
        memory("MemoryDeallocation", 40, 4096, 1000),
        memory("MemoryAllocation", 50, 256, 1256),
    ]
    document = optally.json(
        "report", write_xplane(tmp_path / "h.pb", {"/host:CPU": {"a": host}}), "--table", "allocations"
    )
    assert document["summary"]["peak_allocated_bytes"] == 5096
    assert ("Tile: big", 4096) in [(row["operator"], row["bytes"]) for row in document["tables"]["allocations"]]


def test_random_launches_add_up_by_operator_and_module(report):
    generator = random.Random(18)
    launches, by_operator, by_module = [], Counter(), Counter()
    for number in range(1, 400):
        layer, duration = generator.randrange(4), generator.randrange(1, 30)
        annotation = {"tf_op": f"net/layer_{layer}/op:Add"} if layer else {}
        launches.append(launch(number, f"k{generator.randrange(2)}", 40 * number, duration, **annotation))
        if layer:
            by_operator[f"Add: net/layer_{layer}/op"] += 1000 * duration
            by_module.update({"net": 1000 * duration, f"net.layer_{layer}": 1000 * duration})
    ranges = [event("run", 400 * number + 30, 300) for number in range(0, 40, 2)]
    document = report(gpu_planes(launches, ranges))
    assert (totals(document, "ops"), totals(document, "modules")) == (by_operator, by_module)


def test_the_profilers_warnings_are_passed_on(optally, tmp_path):
    text = "Detected GPU events dropped on node7: Profiler has collected 9 driver events"
    path = write_xplane(tmp_path / "h.pb", gpu_planes([launch(1, "k", 10, 5)]), warnings=[text])
    document = optally.json("report", path)
    assert text in warnings(document)
    assert not document["summary"]["complete"]


def test_a_file_may_be_gzipped_or_cut(optally, tmp_path):
    planes = {"/host:CPU": {"a": [event("a:Add", 1, 5)]}, "/device:GPU:0": {"Stream #1": [event("k", 1, 5)]}}
    whole = write_xplane(tmp_path / "h.xplane.pb", planes).read_bytes()
    (tmp_path / "packed").write_bytes(gzip.compress(whole))
    assert optally.json("report", tmp_path / "packed")["summary"]["gpu_ns"] == 5000
    (tmp_path / "cut").write_bytes(whole[:-5])
    document = optally.json("report", tmp_path / "cut")
    assert (document["summary"]["complete"], totals(document, "ops")) == (False, {"Add: a": 5000})
    (tmp_path / "cut").write_bytes(whole[:20])
    assert "no whole plane" in optally("report", tmp_path / "cut", status=2).stderr


def test_a_profile_folder_is_its_latest_run_with_each_host_once(optally, tmp_path):
    for run, duration in [("2026_01_09_10_00_00", 1), ("2026_01_10_09_00_00", 5)]:
        folder = tmp_path / "logs/train/plugins/profile" / run
        folder.mkdir(parents=True)
        for host, extra in [("a", 0), ("b", 2)]:
            planes = gpu_planes([launch(1, "k", 10, duration + extra)])
            write_xplane(folder / f"{host}.xplane.pb", planes)
            write_json(folder / f"{host}.trace.json.gz", planes)
        write_json(folder / "perfetto_trace.json.gz", planes)
        (folder / "a.overview_page.pb").write_bytes(b"\x0a\x02\x08\x01")
        (folder / "a.memory_profile.json.gz").write_bytes(gzip.compress(b'{"memoryProfilePerAllocator":{}}'))
    (tmp_path / "logs/train/events.out.tfevents.1").write_bytes(b"\x18\0\0\0\0\0\0\0")
    for named in [folder, *folder.parents[:4]]:
        summary = optally.json("report", named)["summary"]
        assert (summary["gpu_ns"], summary["complete"]) == (12_000, True), named
    assert re.search("latest of 2 .*2026_01_10_09_00_00", optally("report", tmp_path / "logs").stderr)
