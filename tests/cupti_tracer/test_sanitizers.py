"""The tracer's hardest scenarios under ThreadSanitizer and AddressSanitizer, whose reports fail the program."""

import pytest


@pytest.fixture(params=["thread", "address"])
def sanitizer(request):
    return request.param


@pytest.fixture
def tracer(lib_dir, sanitizer):
    return lib_dir / f"liboptally_tracer_{sanitizer}.so"


@pytest.fixture
def env(lib_dir, tracer):
    return {
        "OPTALLY_CUPTI": str(lib_dir / "stand-in" / "libcupti.so.13"),
        "OPTALLY_TEST_TRACER": str(tracer),
        "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0",
    }


@pytest.fixture
def inject(record, tracer, env):
    variables = [f"{api}_INJECTION64_PATH={tracer}" for api in ("NVTX", "CUDA")]
    return lambda *command, **options: record("env", *variables, *command, env=env, **options)


@pytest.fixture
def gpu_client(bin_dir, sanitizer):
    client = bin_dir / f"client_stand_in_{sanitizer}"
    if not client.exists():
        pytest.skip("built without CUDA")
    return client


@pytest.mark.parametrize(
    ("scenario", "options", "name", "calls"),
    [
        (["load"], [], "tick", 400_000),
        (["load"], ["--range", "short-lived"], "short-lived", 100),
        (["names", 60_000], [], "name 59999", 1),
        (["deep", 10_000], [], "level", 10_000),
        (["steps"], ["--range", "step"], "inside", 12),
    ],
)
def test_nvtx(inject, bin_dir, sanitizer, scenario, options, name, calls):
    assert inject(bin_dir / f"client_nvtx_{sanitizer}", *scenario, options=options).calls()[name] == calls


def test_injected_gpu_work(inject, gpu_client):
    assert inject(gpu_client, "known").under("forward") == {"alpha": 4000}


def test_embedded_starts_and_stops(embedded, gpu_client, env):
    assert embedded(gpu_client, "churn", env=env).under("own") == {"beta": 500}
