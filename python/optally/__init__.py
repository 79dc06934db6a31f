"""optally tells you which operator the GPU's time went to.

    report = optally.load("trace.json.gz", steps="1:")
    report.table("ops").to_pandas()

    with optally.profile(model) as profile:
        model(batch)
    print(profile.report)

Every figure comes from the C++ that the `optally` command uses.
"""

from ._dataset import Conversion, to_parquet
from ._loading import diff, load
from ._messages import Error, TraceWarning
from ._native import range, version
from ._profile import profile
from ._results import Diff, Report
from ._table import Table

__version__: str = version
__all__ = [
    "Conversion",
    "Diff",
    "Error",
    "Report",
    "Table",
    "TraceWarning",
    "cmake_prefix_path",
    "diff",
    "load",
    "profile",
    "range",
    "to_parquet",
]


def cmake_prefix_path() -> str:
    """The folder to give CMake in CMAKE_PREFIX_PATH, for `find_package(optally)`."""
    from ._native import tracer_path

    return str(tracer_path().parent.parent)
