"""What a plate map may leave unsaid."""

from dataclasses import dataclass
from typing import Literal

from wellscreen.schema import Checked, setting

DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class LayoutSettings(Checked):
    dose_unit: str | None = setting(
        None, "The unit of doses for which the file states none, such as uM, nM or ng/mL."
    )
    plate: str | None = setting(
        None, "Which plate of a file that holds several. By default, the one named as in the config."
    )
    sheet: str | None = setting(None, "The one sheet of a workbook to read. By default, all that hold a map.")
    columns: dict[str, str] = setting(
        {}, "The file's names for columns that aren't recognised, such as `{compound: Stuff, dose: Level}`."
    )
    vehicles: tuple[str, ...] = setting(
        (), "Names of solvents, besides DMSO, ethanol, water, PBS and the like."
    )
    named_samples: bool = setting(
        False, "The `well` column names samples that aren't in wells, such as chips, as `scan` lists them."
    )
    decimal: DecimalMark | None = setting(
        None, "The decimal mark, for a file in which only numbers such as 1,250 could show it."
    )
    assay_volume_ul: float | None = setting(
        None, "For an Echo transfer list: the final volume in each well, in µL.", above=0
    )
    stocks: dict[str, str] = setting(
        {}, "For an Echo transfer list: each compound's stock concentration, such as `{paclitaxel: 10 mM}`."
    )
    source_plate: str | None = setting(
        None,
        "For an Echo transfer list: a map of the source plate, with each well's compound and concentration.",
        names_file=True,
    )
