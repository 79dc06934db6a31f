"""Takes the trace of a finished `torch.profiler.profile`."""

import gzip
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, BinaryIO

from ._messages import Error


def exported_trace(profile: Any) -> BinaryIO:
    """An open file without a name, which lasts as long as the profile's results."""
    results = profile.profiler
    if results is None or getattr(results, "kineto_results", None) is None:
        raise Error("the torch.profiler.profile has recorded nothing yet: load it after its `with` block")
    # With acc_events, each cycle of a schedule has new Kineto results in the same object.
    if getattr(results, "optally_trace_of", None) is not results.kineto_results:
        with tempfile.TemporaryDirectory(prefix="optally-") as folder:
            path = Path(folder) / "trace.json"
            try:
                profile.export_chrome_trace(str(path))
            except RuntimeError as error:
                raise Error(f"PyTorch saves a trace only once, so load the file that it wrote ({error})") from error
            results.optally_trace, results.optally_trace_of = path.open("rb"), results.kineto_results
        weakref.finalize(results, results.optally_trace.close)
        keep_exportable(results)
    trace: BinaryIO = results.optally_trace
    return trace


def keep_exportable(results: Any) -> None:
    """We have used up PyTorch's one export, so the program's own is made from our copy."""

    def export_chrome_trace(path: str, *arguments: object, **keywords: object) -> None:
        if results.optally_trace_of is not results.kineto_results:
            type(results).export_chrome_trace(results, path, *arguments, **keywords)
            return
        results.optally_trace.seek(0)
        with (gzip.open if str(path).endswith(".gz") else open)(path, "wb") as copy:
            shutil.copyfileobj(results.optally_trace, copy)

    results.export_chrome_trace = export_chrome_trace
