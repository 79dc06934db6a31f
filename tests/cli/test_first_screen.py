"""The default report on each real trace tells its owner, in its first 25 lines, what they most need to know.

Each need was read off the raw file. Its figures are sums and unions of the file's events, made without optally.
"""

import re

import pytest

# A trace, what its owner needs to know, and the patterns that say so.
NEEDS = [
    (
        "kineto_a100_cudagraph.json.gz",
        "The GPU is busy 35.6% of the time although the host is ahead, and 185.3 ms of communication is exposed.",
        [r"35\.6% of wall time", r"64% +GPU idle with work queued", r"185\.3 ms \S+ +No compute overlaps"],
    ),
    (
        "kineto_a100_ddp_nccl.json.gz",
        "The host is the limit: the GPU is busy 23% of the time. The all-reduce is the largest operator.",
        [r"23\.0% of wall time", r"GPU idle in \d+ gaps.*cut host overhead", r"28\.3% .* c10d::allreduce_"],
    ),
    (
        "kineto_a100_streams_sync.json.gz",
        "Three fp32 GEMMs of 124 us, in 20 ms of host time.",
        [r"1\.9% of wall time", r"96% +GPU idle", r"372\.0 us +3 .* aten::matmul"],
    ),
    (
        "kineto_h100_bert.json.gz",
        "It is launch-bound: 61 launches keep the GPU busy for 6.9% of a step.",
        [r"6\.9% of wall time", r"61 launches average .* CUDA graphs", r"197\.6 us .* aten::linear"],
    ),
    (
        "kineto_mi300_resnet_train.json.gz",
        "The steps are equal, at 22.9 ms of GPU time, and exposed communication is 64% of the trace.",
        [r"median GPU time 22\.94 ms", r"overlap\n55\.6\d ms 64% +No compute overlaps"],
    ),
    (
        "kineto_multirank_rank0.json.gz",
        "Communication is 65% of the GPU time, and 337 ms of it is exposed.",
        [r"communication 65\.2%", r"337\.0 ms \S+ +No compute overlaps", r"c10d::alltoall_base_"],
    ),
    (
        "kineto_multirank_rank1.json.gz",
        "Communication is 57% of the GPU time, and 304 ms of it is exposed.",
        [r"communication 56\.8%", r"303\.5 ms \S+ +No compute overlaps", r"c10d::alltoall_base_"],
    ),
    (
        "kineto_rocm_vllm_hipgraph.json.gz",
        "The decode step is one graph launch, in which the experts' two GEMMs take two thirds.",
        [r"CUDA graphs .* in 1 launch", r"35\.1% .* _matmul_ogs", r"30\.5% .* _matmul_ogs\S+swiglu"],
    ),
    (
        "kineto_v100_ddp_ns.json.gz",
        "The GPU is the limit, in fp32 convolutions that use no tensor cores.",
        [r"95\.4% of wall time", r"overlap\n.* use no tensor cores.*fp16", r"aten::convolution_backward"],
    ),
    (
        "kineto_v100_resnet50_2021.json.gz",
        "The GPU waits for a data loader that has no workers, and its convolutions use no tensor cores.",
        [
            r"GPU idle .* enumerate\(DataLoader\).* add loader workers",
            r"use no tensor cores",
            r"273\.4 ms .* aten::cudnn",
        ],
    ),
    (
        "nsys_a100_cudagraph.sqlite",
        "All the time is in ten graphs of 781 ms, which have to be traced by node to see more.",
        [r"median 781\.1 ms of 10", r"7\.811 s \(100\.0%\) in 10 launches.*--cuda-graph-trace=node"],
    ),
    (
        "nsys_a100_mpi_2022.sqlite",
        "Pageable copies take three times as long as the kernel that they serve.",
        [r"copy 76\.3%", r"284\.7 ms .* pageable copies", r"88\.57 ms .* saxpy"],
    ),
    (
        "nsys_a100_transformer.sqlite",
        "After 4.5 s of pageable uploads, the four passes are fp32 GEMMs that use no tensor cores.",
        [r"of 4 inferred", r"overlap\n4\.460 s .* pageable copies", r"use no tensor cores.*TF32"],
    ),
    (
        "nsys_h100_2gpu_nvtx.sqlite",
        "Both GPUs do little but copy from the host.",
        [r"overlap\n1\.881 s 97% +Only copies run.*HtoD", r"aten::to +\[CUDA memcpy HtoD\]"],
    ),
    (
        "nsys_t4_cupy_nvtx.sqlite",
        "The GPU idles for over a third of the time during the IO ranges. One GEMV is 95% of its work.",
        [r"overlap\n.* 36% +GPU idle in 44 gaps.* during IO #", r"94\.9% .* gemv2T_kernel"],
    ),
    (
        "nvprof_titanx_2017.nvvp",
        "It is start-up: 3 ms of GPU work in 2.9 s, which go to creating the context and to the profiler.",
        [r"3\.047 ms of GPU work", r"GPU idle .* during cudaStreamCreateWithFlags", r"the profiler's own"],
    ),
    (
        "nvprof_v100_nccl.nvvp",
        "The GPU work is 623 ms of all-reduces and broadcasts, after seconds of setting up.",
        [r"communication 99\.7%", r"90% +GPU idle", r"75\.0% .* ncclAllReduce"],
    ),
    (
        "nvprof_v100_pyprof.sqlite",
        "Of 7.3 ms of GPU work, most is in GEMMs and the log-softmax.",
        [r"7\.347 ms of GPU work", r"3\.239 ms .* mm$", r" _log_softmax$"],
    ),
    (
        "pytorch/all_to_all.json.gz",
        "The all-to-all is the largest item, at 26%, and 88 ms of communication is exposed.",
        [r"overlap\n87\.92 ms \S+ +No compute overlaps", r"Main kernel\n26\.0% .* nccl:all_to_all"],
    ),
    (
        "pytorch/compile_triton.json.gz",
        "GEMMs take 64% and attention 29%. Inductor's four kernels are operators too.",
        [r"12\.55 ms in operators", r"64\.0% .* aten::mm", r"29\.4% .* aten::_scaled", r"4\.2% .* triton_poi"],
    ),
    (
        "pytorch/cpu_gloo.json.gz",
        "Ten all-reduces on the host, which cover 1.1 s, are all that there is.",
        [r"Communication 1\.103 s", r"Name\n100\.0% .* 10 .* gloo:all_reduce"],
    ),
    (
        "pytorch/cupti_counters.json.gz",
        "It is not a CPU trace: counter mode hid the kernels of its 77 launches.",
        [r"77 launches left no GPU record", r"counter mode"],
    ),
    (
        "pytorch/norm_layers.json.gz",
        "The first launch of each kernel took nearly all of the 1.2 s. The GPU time is in normalisations.",
        [r"GPU idle .* during hipLaunchKernel.*warm up first", r"Categories +normalization"],
    ),
    (
        "pytorch/sglang_decode.json.gz",
        "The step is one graph launch, of GEMMs and paged attention, after a wait of 463 ms that is not its own.",
        [r"gemm 59\.1%", r"\(98\.8%\) in 1 launch", r"463\.\d ms 98% +GPU idle with work queued", r"paged_attention"],
    ),
    (
        "pytorch/sglang_decode_capture.json.gz",
        "It is the capture of a graph, whose 544 launches ran nothing.",
        [r"544 launches were captured into a graph, and did not run"],
    ),
    (
        "other-tools/mxnet_gpu.json.gz",
        "Two copies to the GPU take 46.7 of the operators' 78.7 ms, and the times are the host's.",
        [r"78\.74 ms in operators", r"Name\n59\.3% +46\.70 ms +2 .* CopyCPU2GPU", r"MXNet records no kernels"],
    ),
    (
        "other-tools/onnxruntime_cpu.json.gz",
        "It is one run on the CPU, of which the quantised convolutions take 330 of 371 ms.",
        [r"372\.0 ms, the only one", r"370\.7 ms in operators", r"Name\n89\.0% +330\.0 ms .* QLinearConv$"],
    ),
    (
        "other-tools/tensorflow1_timeline.json.gz",
        "Matrix products take 511 of the kernels' 698 us. stream:all adds nothing to that.",
        [r"698\.0 us in operators", r"gemm 67\.5%", r"67\.5% +511\.0 us .* MatMul"],
    ),
    (
        "other-tools/jax_mi300.xplane.pb",
        "Eight GPUs are mostly idle. Transposing the convolution's result takes longer than the convolution.",
        [
            r"2\.2% of wall time",
            r"GPU idle",
            r"14\.34 ms +40 .* input_transpose_fusion",
            r"12\.53 ms +40 .* cudnn-conv\.1",
        ],
    ),
    (
        "other-tools/tensorflow2_gpu.xplane.pb",
        "It has only the start of a step: 30 ms of small element-wise kernels, most of them dropout's.",
        [
            r"30\.16 ms in 1556 records",
            r"small kernels .* fuse or compile",
            r"Class\n.* dropout",
            r"7\.908 ms .* random_uniform",
        ],
    ),
    (
        "other-tools/tensorflow2_host.trace.json.gz",
        "The input pipeline's five gathers take 158 ms, far more than the model.",
        [r"times are host times", r"Name\n79\.4% +158\.5 ms +5 .* GatherV2"],
    ),
]


@pytest.mark.parametrize(("name", "need", "patterns"), NEEDS, ids=[name for name, *_ in NEEDS])
def test_the_first_25_lines_say_it(optally, traces, name, need, patterns):
    screen = "\n".join(optally("report", traces / name).stdout.splitlines()[:25])
    unwrapped = screen.replace("\n" + " " * 14, " ")
    assert [pattern for pattern in patterns if not re.search(pattern, unwrapped, re.M)] == [], f"{need}\n{screen}"


def test_every_trace_that_we_read_is_listed(traces):
    files = [
        path
        for pattern in ("*.gz", "*.sqlite", "*.nvvp", "pytorch/*", "other-tools/*")
        for path in traces.glob(pattern)
    ]
    refused = {"other-tools/trtexec_profile.json"}
    assert {str(path.relative_to(traces)) for path in files} - refused == {name for name, *_ in NEEDS}


@pytest.mark.parametrize("name", [name for name, *_ in NEEDS])
def test_each_finding_is_the_sum_of_its_evidence_and_says_when_to_look(optally, traces, name):
    result = optally.json("report", traces / name, "--table", "findings,evidence")
    findings, evidence = result["tables"]["findings"], result["tables"]["evidence"]
    assert {row["rule"] for row in evidence} == {finding["rule"] for finding in findings}
    for finding in findings:
        rows = [row for row in evidence if row["rule"] == finding["rule"]]
        assert sum(row["at_stake_ns"] for row in rows) == finding["at_stake_ns"]
        assert sum(row["count"] or 0 for row in rows) == (finding["count"] or 0)
        assert 0 <= finding["at_ns"] <= result["summary"]["wall_ns"]


def test_steps_hold_only_what_they_launch(optally, traces):
    steps = optally.json("report", traces / "kineto_mi300_resnet_train.json.gz", "--table", "iterations")["tables"]
    assert [(row["gpu_calls"], round(row["gpu_ns"] / 1e6, 2)) for row in steps["iterations"]] == [
        (895, 22.95),
        (895, 22.94),
        (895, 22.51),
    ]


def test_a_users_backward_range_has_what_autograd_launches(optally, traces):
    tables = optally.json("report", traces / "kineto_a100_ddp_nccl.json.gz")["tables"]
    [backward] = [row for row in tables["ranges"] if row["name"] == "## backward ##"]
    assert backward["percent"] == pytest.approx(74, abs=1.5)
