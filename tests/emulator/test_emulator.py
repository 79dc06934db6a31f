"""The emulated device notices what a GPU would punish."""

import signal
import subprocess

import pytest

RIGHT = ["cudaSuccess", *[str(sum(range(64)))] * 64]


@pytest.fixture
def plant(bin_dir):
    return lambda fault: subprocess.run([bin_dir / "emulator_faults", fault], capture_output=True, text=True)


def test_a_sound_kernel_gives_its_sum(plant):
    assert plant("none").stdout.split() == RIGHT


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("divergent_barrier", "only 40 of 64 threads reach the barrier"),
        ("two_barriers", "different barriers"),
        ("absent_lane", "never comes"),
        ("narrow_mask", "not in its mask 0x0000ffff"),
        ("misaligned", "misaligned address"),
        ("overrun", "illegal address was accessed, in thread (63, 0, 0)"),
    ],
)
def test_undefined_behaviour_stops_it_and_names_the_kernel(plant, fault, message):
    result = plant(fault)
    assert result.returncode == -signal.SIGABRT
    assert message in result.stderr
    assert fault in result.stderr


@pytest.mark.parametrize("fault", ["missing_barrier", "missing_wait"])
def test_a_race_gives_a_wrong_result(plant, fault):
    result = plant(fault)
    assert result.returncode == 0
    assert result.stdout.split() != RIGHT


def test_a_bad_launch_is_refused(plant):
    assert plant("large_block").stdout.split()[0] == "cudaErrorInvalidConfiguration"


def test_the_host_cannot_read_device_memory(plant):
    assert plant("host_access").returncode == -signal.SIGSEGV
