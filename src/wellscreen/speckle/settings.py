"""The `speckle` section of the config."""

from dataclasses import dataclass
from typing import Literal

from wellscreen.errors import UserError
from wellscreen.schema import Checked, setting

Contrast = Literal["spatial", "temporal", "spatiotemporal", "anisotropic", "directional", "adaptive"]
Method = Literal["unet", "threshold", "kmeans", "morphological", "features"]
PHANTOM_MODEL = "phantom"
WIDEST_WINDOW = 51


@dataclass(frozen=True)
class SpeckleSettings(Checked):
    contrast: Contrast = setting(
        "spatial", "How speckle contrast is computed. 'temporal' needs at least 15 frames."
    )
    window: int = setting(
        5,
        "The side or length of the contrast window: an odd number of pixels, since it counts samples. "
        "Temporal contrast has no window and uses every frame.",
        minimum=3,
        maximum=WIDEST_WINDOW,
    )
    method: Method = setting(
        "unet", "How vessels are found: by a network, or by one of four classical methods, for comparison."
    )
    model: str | None = setting(
        None,
        "A model from 'wellscreen train speckle', or 'phantom' for the shipped depth model. "
        "Depth is reported only when a model is named.",
        names_file=True,
    )
    exposure_ms: float | None = setting(
        None, "The exposure time, for networks that take it. Give it together with f_number.", above=0
    )
    f_number: float | None = setting(
        None, "The lens aperture (8 for f/8), for networks that take it.", above=0
    )
    dark_level: float = setting(
        0.0, "What the camera reads with the laser off. It is subtracted from every frame.", minimum=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window % 2 == 0:
            raise UserError(
                f"'speckle.window' must be odd, so that it has a centre: try {self.window + 1}, "
                f"not {self.window}."
            )
        if self.model is not None and (self.exposure_ms is None) != (self.f_number is None):
            raise UserError("Set both 'speckle.exposure_ms' and 'speckle.f_number', or neither.")
        if self.model is not None and self.method != "unet":
            raise UserError(
                f"'speckle.method: {self.method}' uses no model. Remove either it or 'speckle.model'."
            )
