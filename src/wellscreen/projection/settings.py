"""The `projection` section of the config."""

from dataclasses import dataclass
from typing import Literal

from wellscreen.schema import Checked, setting


@dataclass(frozen=True)
class ProjectionSettings(Checked):
    method: Literal["focus", "min", "max", "median", "mean", "minimum", "maximum"] = setting(
        "focus",
        "How a stack becomes one image. `focus` takes each place from the planes where it is sharpest; "
        "the others take that statistic of each pixel.",
    )
