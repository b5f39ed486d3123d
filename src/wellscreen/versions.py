"""The versions of the software that the numbers depend on."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from wellscreen import __version__

_LIBRARIES = (
    *("numpy", "scipy", "opencv-python-headless", "scikit-learn", "tifffile", "onnxruntime"),
    *("onnxruntime-gpu", "gudhi", "networkx", "lmfit", "pandas", "snakemake"),
)


@cache
def versions() -> dict[str, str]:
    found = {"wellscreen": __version__, "Python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:  # A job's conda environment has no Snakemake, and only one runtime.
            continue
    return found
