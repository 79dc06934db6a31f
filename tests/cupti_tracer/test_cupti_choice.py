"""Which CUPTI is used where there are several, and what optally doctor says of it. The libraries are stand-ins."""

import os
import shutil
import subprocess

import pytest

WHEELS = {12: "nvidia/cuda_cupti/lib", 13: "nvidia/cu13/lib"}
OLD_DRIVER = {"STAND_IN_DRIVER_VERSION": "12080"}
FAILING_13 = {"STAND_IN_SUBSCRIBING_TO_13": "fail"}
CRASHING_13 = {"STAND_IN_SUBSCRIBING_TO_13": "crash"}


@pytest.fixture
def wheels(stand_in, tmp_path):
    """Installs CUPTI's wheels, and gives the environment of a program that has a module loaded from beside them."""

    def install(*majors):
        packages = tmp_path / "site-packages"
        for major in majors:
            (packages / WHEELS[major]).mkdir(parents=True)
            shutil.copy(stand_in(major).cupti, packages / WHEELS[major])
        return {"LD_PRELOAD": shutil.copy(stand_in(13).cupti.with_name("libcuda.so.1"), packages)}

    return install


@pytest.fixture
def doctor(optally):
    """The line about CUPTI. The exit status depends on the GPU and the libraries, so only a crash is refused."""

    def run(env):
        process = subprocess.run(
            [optally.program, "doctor"], env={**os.environ, **env}, capture_output=True, text=True, timeout=300
        )
        assert process.returncode in (0, 3)
        (line,) = (line for line in process.stdout.splitlines() if line.startswith("CUPTI"))
        return line.removeprefix("CUPTI").strip()

    return run


@pytest.mark.parametrize(
    ("majors", "faults", "chosen"),
    [([12], {}, 12), ([12, 13], {}, 13), ([12, 13], OLD_DRIVER | CRASHING_13, 12), ([12, 13], FAILING_13, 12)],
    ids=["the-programs-own", "the-drivers-major", "never-above-the-driver", "past-one-that-fails"],
)
def test_the_choice(record, doctor, fake, wheels, majors, faults, chosen):
    env = wheels(*majors) | faults
    assert record(fake.client, "graph", env=env).under("layer") == {"alpha": 30}
    assert doctor(env).startswith("found")
    assert f"{WHEELS[chosen]}/libcupti.so.{chosen}" in doctor(env)


def test_a_named_cupti_that_is_newer_than_the_driver_is_not_called(record, fake):
    report = record(fake.client, "graph", env=fake.env | OLD_DRIVER | CRASHING_13)
    assert report.calls()["replay"] == 5
    assert not report.summary["gpu_traced"]
    assert report.says("newer than the driver")
    assert report.says("CUDA 12.8")


def test_a_failure_to_subscribe_comes_with_both_versions(record, doctor, fake, wheels):
    env = wheels(13) | fake.env | FAILING_13
    report = record(fake.client, "graph", env=env)
    assert not report.summary["gpu_traced"]
    assert doctor(env).startswith("missing")
    for part in ("CUPTI_ERROR_NOT_INITIALIZED (15)", "130001", "CUDA 13.0"):
        assert report.says(part)
        assert part in doctor(env)


def test_doctor_outlives_a_cupti_that_crashes(doctor, wheels):
    line = doctor(wheels(13) | CRASHING_13)
    assert line.startswith("missing")
    assert "cu13/lib/libcupti.so.13" in line
    assert "Segmentation fault" in line
