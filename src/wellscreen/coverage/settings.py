"""The `coverage` section of the config."""

from dataclasses import dataclass
from typing import Literal

from wellscreen.errors import UserError
from wellscreen.schema import Checked, setting


@dataclass(frozen=True)
class CoverageSettings(Checked):
    method: Literal["adaptive", "gmm"] = setting(
        "adaptive",
        "`adaptive` cuts each cell at half of its own height above the local background. `gmm` is the "
        "paper's rule: one threshold, from two Gaussians fitted to the well's intensities.",
    )
    lambda_: float = setting(
        0.0,
        "For `gmm`: the threshold is the brighter Gaussian's mean plus this many of its standard deviations.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lambda_ and self.method != "gmm":
            raise UserError(
                "'coverage.lambda' belongs to the paper's rule. Set 'coverage.method' to gmm too."
            )
