"""The `vessels` section of the config."""

from dataclasses import dataclass
from typing import Literal

from wellscreen.errors import UserError
from wellscreen.schema import Checked, setting


@dataclass(frozen=True)
class VesselSettings(Checked):
    diameter_um: float = setting(
        25.0, "A typical vessel's width. It sets the scale of segmentation and tracing.", above=0
    )
    dimensions: Literal[2, 3] = setting(
        2, "2 traces the projection. 3 traces the volume, where vessels at different depths stay apart."
    )
    method: Literal["unet", "sato"] = setting(
        "unet", "How vessels are segmented: by the trained network, or by Sato's filter on each plane."
    )
    model: str | None = setting(
        None, "Your own .onnx or .keras network, from `wellscreen train vessels`.", names_file=True
    )
    min_twig_um: float = setting(
        10.0, "Side twigs that stand out less than this from their vessel's wall are pruned.", minimum=0
    )
    min_piece_diameters: float = setting(
        3.0, "Separate pieces shorter than this many times `diameter_um` are dropped.", minimum=0
    )
    drop_unbranched: bool = setting(
        False, "Drop every piece that has no junction, however long, as Wiggin et al. do."
    )
    bridge_probability: float = setting(
        0.2,
        "A gap is bridged where a ridge of at least this vessel probability crosses it. 0.5 bridges none.",
        minimum=0.01,
        maximum=0.5,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is not None and self.method != "unet":
            raise UserError("'vessels.model' needs 'vessels.method: unet'. Remove one of the two settings.")
