"""Tells a plate map's format from its content, and gives its wells as rows of cells."""

from collections.abc import Callable, Mapping
from pathlib import Path
from xml.etree import ElementTree

from wellscreen.errors import UserError
from wellscreen.plates.columns import SPLITS_CURVES, meanings_in
from wellscreen.plates.d300 import read_d300
from wellscreen.plates.dispensed import as_entries
from wellscreen.plates.echo import Stocks, is_transfer_header, read_echo
from wellscreen.plates.grids import bare_grids, grid_entries, labelled_grids
from wellscreen.plates.incucyte import read_incucyte
from wellscreen.plates.notation import Notation
from wellscreen.plates.settings import LayoutSettings
from wellscreen.plates.sheets import Cell, Entry, Sheet, read_sheets
from wellscreen.plates.table import HEADER_ROWS, find_column, table_below
from wellscreen.schema import suggestion

_XML_SUFFIXES = (".tdd", ".hpdd", ".platemap", ".xml")
_XML_READERS = {"Protocol": read_d300, "plateMap": read_incucyte}


def read_entries(
    path: Path, settings: LayoutSettings, source_wells: Callable[[], Stocks]
) -> tuple[list[list[Entry]], Notation]:
    """The file's tables, each with columns of its own, and how their numbers are written."""
    if path.suffix.lower() in _XML_SUFFIXES:
        return [_xml_entries(path, settings)], Notation()
    sheets = read_sheets(path, sheet=settings.sheet, decimal=settings.decimal)
    lists = [sheet for sheet in sheets if any(map(is_transfer_header, sheet.rows[:HEADER_ROWS]))]
    if len(lists) > 1:
        raise UserError(f"{path} has transfer lists on several sheets. Choose one with the setting 'sheet'.")
    if lists:
        wells = read_echo(lists[0], settings, source_wells())
        return [as_entries(wells, str(path), settings.vehicles)], Notation()
    return _sheet_entries(path, sheets, settings.columns), sheets[0].notation


def _xml_entries(path: Path, settings: LayoutSettings) -> list[Entry]:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(
            f"{path} is damaged or is not XML ({error}). Save it again from its program."
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for tag, reader in _XML_READERS.items():
        for element in root.iter(tag):
            return as_entries(reader(element, str(path)), str(path), settings.vehicles)
    raise UserError(f"{path} is neither a D300 protocol nor an Incucyte plate map. Write the map as a table.")


def _sheet_entries(path: Path, sheets: list[Sheet], named: Mapping[str, str]) -> list[list[Entry]]:
    headers = [(sheet, row) for sheet in sheets if (row := _header_row(sheet, named)) is not None]
    others = [sheet for sheet in sheets if all(sheet is not taken for taken, _ in headers)]
    grids = [grid for sheet in others for grid in labelled_grids(sheet, named)]
    # A workbook may hold readings by well beside its map.
    maps = [(sheet, row) for sheet, row in headers if _has_treatments(sheet.rows[row], named)]
    if maps and _has_treatments([grid.name for grid in grids], named):
        raise UserError(
            f"{path} has a map as a table (sheet '{maps[0][0].name}') and as grids (sheet "
            f"'{grids[0].sheet.name}'). Choose one with the setting 'sheet'."
        )
    if maps or (headers and not grids):
        taken = maps or headers
        tables = [_table_entries(sheet, row, named, len(taken) > 1) for sheet, row in taken]
    elif grids := grids or bare_grids(sheets, named):
        tables = grid_entries(grids)
    else:
        raise UserError(
            f"{path} has no plate map that is understood. A table needs a column 'well', or 'row' and "
            "'column' (or the setting columns: {well: NAME}). A grid needs 1, 2, 3 above it and A, B, C at "
            "its left."
        )
    variables = [(sheet, header) for sheet, row in headers for header in sheet.rows[row]]
    variables += [(grid.sheet, grid.name) for grid in grids]
    _check_named(path, [name for _, name in variables if name], named)
    _refuse_lost_groups(tables, variables, named)
    return tables


def _check_named(path: Path, present: list[str], named: Mapping[str, str]) -> None:
    """Another column would otherwise stand in for one that is mistyped."""
    for name in named.values():
        if not find_column(name, present):
            raise UserError(
                f"{path} has no column '{name}', which 'columns' names. {suggestion(name, present)}"
            )


def _refuse_lost_groups(
    tables: list[list[Entry]], variables: list[tuple[Sheet, str]], named: Mapping[str, str]
) -> None:
    """Cell lines on a sheet that is passed over would be pooled into one curve."""
    read = meanings_in([header for entries in tables for entry in entries[:1] for header in entry], named)
    for sheet, name in variables:
        if meanings_in([name], named) & set(SPLITS_CURVES) - read:
            raise UserError(
                f"{sheet.source} has '{name}', apart from the rest of the map. Put it all in one table, "
                "or all in grids. To leave it out, name the map's sheet in the setting 'sheet'."
            )


def _has_treatments(headers: list[str], named: Mapping[str, str]) -> bool:
    return bool(meanings_in(headers, named) & {"compound", "dose"})


def _header_row(sheet: Sheet, named: Mapping[str, str]) -> int | None:
    """The row with the most known names among those that say where wells are, other than a grid's top."""
    counts = {}
    for at, row in enumerate(sheet.rows[:HEADER_ROWS]):
        meanings = meanings_in(row, named)
        if ("well" in meanings or {"row", "column"} <= meanings) and sum(map(str.isdecimal, row)) < 2:
            counts[at] = len(meanings), len(set(row))
    best = max(counts, key=counts.__getitem__, default=None)
    return None if best is None or (counts[best][0] == 1 and labelled_grids(sheet, named)) else best


def _table_entries(sheet: Sheet, row: int, named: Mapping[str, str], is_one_of_several: bool) -> list[Entry]:
    entries = table_below(sheet, row).entries()
    if is_one_of_several and "plate" not in meanings_in(sheet.rows[row], named):
        return [{**entry, "plate": Cell(sheet.name, sheet.source)} for entry in entries]
    return entries
