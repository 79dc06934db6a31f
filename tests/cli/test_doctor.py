"""optally doctor."""

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def lines_of(result):
    return {line[:15].strip(): line[15:] for line in result.stdout.splitlines()}


def test_without_a_gpu_it_says_what_still_works(optally):
    result = optally("doctor", env=NO_GPU)
    assert lines_of(result)["GPU"].startswith("missing")
    assert "liboptally_tracer.so" in lines_of(result)["Tracer"]
    assert "only NVTX ranges" in result.stdout
    assert "run uses the CPU" in result.stdout


def test_a_missing_part_comes_with_its_reason(optally):
    cupti = lines_of(optally("doctor", env={**NO_GPU, "OPTALLY_CUPTI": "/nowhere.so"}))["CUPTI"]
    assert cupti.startswith("missing")
    assert "OPTALLY_CUPTI" in cupti or "built without CUDA" in cupti


def test_with_cuda_it_finds_everything(optally, needs_gpu):
    assert "missing" not in optally("doctor").stdout


def test_the_self_test_passes_on_cuda(optally, needs_gpu):
    lines = lines_of(optally("doctor", "--self-test"))
    assert lines["Launches"].startswith("passed   10 of 10")
    assert all(lines[name].startswith("passed") for name in ("Own kernels", "cuDNN", "cuBLAS", "Capture", "Self-test"))


def test_the_self_test_fails_without_a_gpu(optally):
    assert lines_of(optally("doctor", "--self-test", env=NO_GPU, status=3))["Self-test"] == "FAILED   it needs a GPU"
