"""Settings of the invasion analysis."""

from dataclasses import dataclass
from typing import Literal

from wellscreen.schema import Checked, setting


@dataclass(frozen=True)
class InvasionSettings(Checked):
    threshold_um: float | None = setting(
        None,
        "A cell deeper than this has invaded. By default 50 µm or one Z step, whichever is more.",
        minimum=0,
    )
    cell_diameter_um: float = setting(15.0, "The rough diameter of one cell or labelled nucleus.", above=0)
    surface: Literal["first_read", "each_read"] = setting(
        "first_read",
        "Which read of a time course gives the gel's surface. Choose `each_read` if the gel shrinks or "
        "swells; cells that all sink together then go unseen.",
    )
    model: str | None = setting(
        None, "A plane classifier (.onnx or .keras) to use in place of the shipped one.", names_file=True
    )
