"""Any plate map as one simple table."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wellscreen.errors import UserError
from wellscreen.images.found import natural
from wellscreen.plates.columns import find_columns
from wellscreen.plates.contents import ContentsReader, Drug
from wellscreen.plates.doses import Dose, common_units, convert, unit_or_nothing
from wellscreen.plates.echo import Stocks
from wellscreen.plates.formats import read_entries
from wellscreen.plates.frame import Wells, as_frame, row_contents
from wellscreen.plates.settings import LayoutSettings
from wellscreen.plates.sheets import Cell, Entry
from wellscreen.plates.wells import ROW_NAMES, parse_well, well_at, well_name, well_position
from wellscreen.plates.words import folded, squeezed
from wellscreen.schema import suggestion


def read_layout(path: Path | str, settings: LayoutSettings = LayoutSettings()) -> pd.DataFrame:  # noqa: B008
    """Read a plate map in any supported format, as one row for each used well, in the plate's order.

    The columns are `plate` (where the file names plates), `well`, `compound`, `dose_um` for molar doses,
    `dose` and `dose_unit` for others, `role` ("" where the file doesn't say), the like for further drugs
    (`compound_2`, `dose_2_um`), and then the file's other columns as text.
    """
    Cell(settings.dose_unit or "", "The setting dose_unit").parse(unit_or_nothing)
    wells = _read_wells(Path(path), settings)
    if settings.plate is not None and any(plate for plate, _ in wells):
        chosen = _matching_plate([plate for plate, _ in wells], settings.plate, str(path))
        wells = {key: contents for key, contents in wells.items() if key[0] == chosen}
    return as_frame(wells)


def plate_rows(layout: pd.DataFrame, name: str) -> pd.DataFrame:
    """The wells of the plate `name`, or of the only plate, ready to be joined to measurements.

    A well's real drugs move to the first columns, so that `compound_2` marks a combination, and each
    compound gets one mass unit.
    """
    if "plate" in layout and layout["plate"].nunique() > 1:
        layout = layout[layout["plate"] == _matching_plate(layout["plate"], name, "The plate map")]
    rows = layout.drop(columns="plate", errors="ignore").to_dict("records")
    wells = {("", row.pop("well")): row_contents(row) for row in rows}
    units: dict[str, set[str]] = {}
    for contents in wells.values():
        for drug in contents.drugs:
            units.setdefault(drug.name, set()).add(drug.dose.unit if drug.dose else "")
    for contents in wells.values():
        contents.drugs = [_in_common_unit(drug, units[drug.name]) for drug in contents.drugs]
    return as_frame(wells)


def _read_wells(path: Path, settings: LayoutSettings) -> Wells:
    tables, notation = read_entries(path, settings, lambda: _source_wells(settings))
    wells: Wells = {}
    places: dict[tuple[str, str], str] = {}
    for entries in filter(None, tables):
        columns = find_columns(entries, settings.columns, str(path))
        plate_header = columns.keys.get("plate", "")
        has_plates = any(entry[plate_header].text for entry in entries if plate_header)
        for entry, contents in zip(
            entries, ContentsReader(columns, notation, settings).read(entries), strict=True
        ):
            if contents is None:
                continue
            plate = entry[plate_header].text if has_plates else ""
            if has_plates and not plate:
                raise UserError(f"{entry[plate_header].where} is empty. Name the plate in every row.")
            cell, names = _wells_named(entry, columns.keys, named_samples=settings.named_samples)
            for well in names:
                if wells.setdefault((plate, well), contents) != contents:
                    raise UserError(
                        f"{cell.where}: well {well} is mapped a second time, and differently from "
                        f"{places[plate, well].rpartition(', ')[2]}. Keep one row, or add a column 'plate'."
                    )
                places.setdefault((plate, well), cell.where)
    if not wells:
        raise UserError(f"{path} has no used wells. Give wells a compound, a dose or a role.")
    return wells


def _source_wells(settings: LayoutSettings) -> Stocks:
    if settings.source_plate is None:
        return {}
    own = replace(settings, source_plate=None, sheet=None, columns={})
    wells = _read_wells(Path(settings.source_plate), own)
    is_one_plate = len({plate for plate, _ in wells}) == 1
    return {
        ("" if is_one_plate else plate, well): contents.drugs[0]
        for (plate, well), contents in wells.items()
        if contents.drugs
    }


def _wells_named(entry: Entry, keys: dict[str, str], *, named_samples: bool) -> tuple[Cell, list[str]]:
    """The cell that says where, and its wells: one, a list, or a rectangle such as `A1:B3`."""
    cell = entry[keys["well"]] if "well" in keys else None
    if cell and (well := parse_well(folded(cell.text))):
        return cell, [well]
    if cell and cell.text and named_samples:
        return cell, [cell.text]
    if cell and not ("row" in keys and "column" in keys):
        return cell, cell.parse(_well_list)
    row, column = entry[keys["row"]], entry[keys["column"]]
    letters = folded(row.text).upper()
    well = well_at(ROW_NAMES.index(letters) if letters in ROW_NAMES else _index(letters), _index(column.text))
    if well is None:
        raise row.error(
            f"and column '{column.text}' are not a well. Rows count from A or 1, and columns from 1"
        )
    return row, [well]


def _index(text: str) -> int:
    match = re.fullmatch(r"(\d{1,3})(\.0+)?", folded(text))
    return int(match[1]) - 1 if match else -1


def _well_list(text: str) -> list[str]:
    wells = []
    for part in re.split("[,;]", text):
        ends = [parse_well(end) for end in re.split("[-–:]", part)]
        corners = [well_position(end) for end in ends if end]
        if len(corners) != len(ends) or len(ends) > 2:
            raise ValueError(
                "is not a well. Write wells like A1 or A01, up to AF48. For chips, set named_samples"
            )
        rows, columns = (range(min(places), max(places) + 1) for places in zip(*corners, strict=True))
        wells += [well_name(row, column) for row in rows for column in columns]
    return wells


def _matching_plate(plates: Iterable[str], name: str, source: str) -> str:
    names = sorted(dict.fromkeys(plates), key=natural)
    for form in (str, squeezed, lambda text: re.sub("^(plate)?0*", "", squeezed(text))):
        found = [plate for plate in names if form(plate) == form(name)]
        if len(found) == 1:
            return found[0]
    raise UserError(
        f"{source} has no plate '{name}'. {suggestion(name, names)} "
        "Say which with --plate, or in a config with layout_options: {plate: NAME}."
    )


def _in_common_unit(drug: Drug, units: set[str]) -> Drug:
    if not (drug.dose and drug.dose.unit):
        return drug
    unit = common_units(units)[drug.dose.unit]
    return Drug(drug.name, Dose(convert(drug.dose, unit), unit))
