"""Files that optally does not read are refused by the name of their format, with what to do instead."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest

from tests.cli.made_up import database, event, launch, write_events

TRACE = json.dumps({"traceEvents": launch("aten::mm", 10, 300, 1)})
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def zipped():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("trace.json", TRACE)
    return packed.getvalue()


def tarred():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("trace.json"))
    return packed.getvalue()


# A file's name and content, its format, and the advice.
REFUSED = [
    ("a", '[{"count": 1}, {"name": "conv", "timeMs": 1, "averageMs": 1}]', "trtexec", "optally record"),
    ("a", '[{"children": [], "frame": {"name": "ROOT"}, "metrics": {}}, {"CUDA": {}}]', "Proton", "proton-viewer"),
    ("a", '{"rocprofiler-sdk-tool": [{"metadata": {}}]}', "rocprof", "PyTorch's"),
    ("a", json.dumps({"traceEvents": [event("", "k", 1, 1, BeginNs="1")]}), "rocprof", "PyTorch's"),
    ("a", '"Name","Calls","TotalDurationNs"\n"k",1,5\n', "rocprof", "PyTorch's"),
    ("a", b"NVR\0\x01\x02", "Nsight Compute", "ncu --import"),
    ("a", '==PROF== Connected\n"ID","Process ID","Process Name"\n', "Nsight Compute", "ncu --import"),
    ("a", "Time (%),Total Time (ns),Instances,Name\n100,5,1,k\n", "summary from nsys stats", ".sqlite"),
    ("a", '==7== Profiling result:\n"Type","Time(%)"\n', "summary from nvprof", "nvprof -o"),
    ("ops.csv", "name,total\nmm,5\n", "CSV", "the trace that"),
    ("a", zipped(), "archive", "Unpack"),
    ("a", tarred(), "archive", "Unpack"),
    ("a", lzma.compress(TRACE.encode()), "xz", "unxz"),
    ("a", bz2.compress(TRACE.encode()), "bzip2", "bunzip2"),
    ("a", b"\x28\xb5\x2f\xfd\x00", "zstd", "unzstd"),
    ("a", gzip.compress(gzip.compress(TRACE.encode())), "gzipped twice", "gunzip"),
    *[("a", TRACE.encode(encoding), "UTF-16", "iconv") for encoding in ("utf-16", "utf-16-le", "utf-16-be")],
    ("a.json.gz", LFS_POINTER, "Git LFS pointer", "git lfs pull"),
    ("a.json", "\n<!DOCTYPE html>\n<html>", "web page", "raw file"),
    ("a.onnx", b"\x08\x09", "ONNX model", "optally run"),
    ("a", b"\x01\x80\xfe", "not a trace", "other than text"),
]


@pytest.mark.parametrize(("name", "content", "kind", "advice"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_refusal_names_the_format_and_shows_no_bytes(optally, tmp_path, name, content, kind, advice):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    error = optally("report", tmp_path / name, status=2).stderr
    assert kind in error and advice in error
    assert error.isascii() and "\\" not in error


def test_rocprofs_database_is_refused_by_name(optally, tmp_path):
    assert "rocprof" in optally("report", database(tmp_path / "a", rocpd_op=("start",)), status=2).stderr


def test_a_published_trtexec_profile_is_refused_by_name(optally, traces):
    assert "trtexec" in optally("report", traces / "other-tools/trtexec_profile.json", status=2).stderr


def test_a_graph_capture_that_cannot_apply_is_warned_of(optally, tmp_path):
    calls = ["cudaStreamBeginCapture", "cudaLaunchKernel", "cudaStreamEndCapture"]
    events = [event("cuda_runtime", name, 10 * order, 5, correlation=order) for order, name in enumerate(calls, 1)]
    capture = write_events(tmp_path / "capture", events)
    (tmp_path / "plain").write_text(json.dumps([event("", "work", 1, 5)]))
    (tmp_path / "pytorch").write_text(TRACE)
    assert "--graph-capture was not used" in optally("report", tmp_path / "plain", "--graph-capture", capture).stdout
    assert "not used" not in optally("report", tmp_path / "pytorch", "--graph-capture", capture).stdout
