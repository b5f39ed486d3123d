"""Echo transfer lists, and the reports that the instrument writes of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from wellscreen.errors import UserError
from wellscreen.plates.dispensed import Dispensed
from wellscreen.plates.doses import Dose, parse_dose, unit_or_nothing
from wellscreen.plates.notation import Notation
from wellscreen.plates.roles import role_of_name
from wellscreen.plates.settings import LayoutSettings
from wellscreen.plates.sheets import Cell, Entry, Sheet
from wellscreen.plates.table import table_below
from wellscreen.plates.wells import parse_well
from wellscreen.plates.words import folded, is_missing, squeezed

# A source plate's compounds and concentrations, by plate ("" where the map has one) and well.
Stocks = Mapping[tuple[str, str], tuple[str, Dose | None]]

_HEADERS = {
    "well": "destinationwell destwell targetwell",
    "plate": "destinationplatebarcode destinationplatename destinationplate destplate targetplate",
    "source_well": "sourcewell srcwell",
    "source_plate": "sourceplatebarcode sourceplatename sourceplate srcplate",
    "volume": "transfervolume transfervolumenl transfervol xfervol volume volumenl",
    "actual": "actualvolume actualvolumenl",
    "status": "transferstatus",
    "compound": "compoundname compound samplename sampleid compoundid drug",
    "stock": "sourceconcentration stockconcentration",
    "stock_unit": "sourceconcentrationunits stockconcentrationunits",
    "dose": "destinationconcentration",
    "dose_unit": "destinationconcentrationunits",
}


@dataclass(frozen=True)
class _Transfer:
    cells: dict[str, Cell]
    notation: Notation
    is_exception: bool

    def text(self, name: str) -> str:
        text = self.cells[name].text if name in self.cells else ""
        return "" if is_missing(text) and (name, text) != ("compound", "NA") else text

    def volume_nl(self, name: str = "volume") -> float:
        return self.cells[name].parse(self.notation.number)

    def dose(self, name: str) -> Dose | None:
        if not self.text(name):
            return None
        dose = self.cells[name].parse(lambda text: parse_dose(text, self.notation))
        if dose.amount and not dose.unit and f"{name}_unit" in self.cells:
            return Dose(dose.amount, self.cells[f"{name}_unit"].parse(unit_or_nothing))
        return dose if dose.amount else None

    @property
    def has_failed(self) -> bool:
        return self.is_exception or bool(
            self.text("actual") and self.volume_nl("actual") < 0.99 * self.volume_nl()
        )


def is_transfer_header(row: list[str]) -> bool:
    names = {squeezed(text) for text in row}
    return all(names & set(_HEADERS[name].split()) for name in ("well", "volume"))


def read_echo(sheet: Sheet, settings: LayoutSettings, source_wells: Stocks) -> list[Dispensed]:
    transfers = list(_transfers(sheet))
    named = [_with_stock(transfer, settings, source_wells) for transfer in transfers]
    if not any(name for name, _ in named):
        raise UserError(
            f"{sheet.source} is an Echo transfer list that names no compounds. Give a map of the source "
            "plate, with well, compound and concentration, in the setting source_plate (--source-plate FILE)."
        )
    wells: dict[tuple[str, str], Dispensed] = {}
    filled_nl: dict[tuple[str, str], float] = {}
    diluted_here = {transfer.text("plate") for transfer in transfers} - {""}
    for transfer, (name, stock) in zip(transfers, named, strict=True):
        key = transfer.text("plate"), parse_well(transfer.text("well")) or ""
        if not key[1]:
            raise transfer.cells["well"].error("is not a well. Write wells like A1 or A01")
        well = wells.setdefault(key, Dispensed(*key))
        # The instrument leaves the backfill unnamed.
        is_solvent = not name or role_of_name(name, settings.vehicles) == "vehicle"
        if transfer.has_failed and not is_solvent:
            well.others.update(
                role="excluded", note=f"Echo transfer failed. {transfer.text('status')}".strip()
            )
        if transfer.is_exception:
            well.add(name or "DMSO", None)
            continue
        if not is_solvent and not stock and transfer.text("source_plate") not in diluted_here:
            stock = _stock_by_name(name, settings)
        well.add(name or "DMSO", Dose(0.0, "") if is_solvent else _dose(transfer, name, stock, settings))
        filled_nl[key] = filled_nl.get(key, 0.0) + transfer.volume_nl()
        if settings.assay_volume_ul and filled_nl[key] > 1000.001 * settings.assay_volume_ul:
            raise UserError(
                f"{sheet.source} puts {filled_nl[key]:g} nL into {key[1]}, more than the assay volume of "
                f"{settings.assay_volume_ul:g} µL. Check assay_volume_ul."
            )
    for well in wells.values():
        well.doses = dict(sorted(well.doses.items()))
    return list(wells.values())


def _transfers(sheet: Sheet) -> Iterator[_Transfer]:
    """A report has an `[EXCEPTIONS]` and a `[DETAILS]` table, each with a header, and then a footer."""
    starts = [at for at, row in enumerate(sheet.rows) if is_transfer_header(row)]
    for start, end in zip(starts, [*starts[1:], len(sheet.rows)], strict=True):
        sections = [folded(row[0]) for row in sheet.rows[:start] if row and row[0].startswith("[")]
        rows = [row if _is_transfer(row, has_footer=bool(sections)) else [] for row in sheet.rows[:end]]
        if sections and not any(rows[start + 1 :]):
            continue
        rows[start] = sheet.rows[start]
        entries = table_below(replace(sheet, rows=rows), start).entries()
        headers = _headers(entries)
        if "volume" not in headers:
            raise UserError(f"{sheet.source} has no volumes in nL. Give the transfer volumes in nL.")
        for entry in entries:
            cells = {name: entry[header] for name, header in headers.items()}
            yield _Transfer(cells, sheet.notation, sections[-1:] == ["[exceptions]"])


def _is_transfer(row: list[str], *, has_footer: bool) -> bool:
    return any(row[2:]) or not has_footer


def _headers(entries: list[Entry]) -> dict[str, str]:
    """For each meaning, the best of the columns that hold something: a barcode column is often empty."""
    filled = {
        squeezed(header): header
        for header in entries[0]
        if any(not is_missing(entry[header].text) for entry in entries)
    }
    present = {squeezed(header): header for header in entries[0]}
    headers: dict[str, str] = {}
    for among in (filled, present):
        for name, spellings in _HEADERS.items():
            if found := [among[word] for word in spellings.split() if word in among]:
                headers.setdefault(name, found[0])
    return headers


def _with_stock(
    transfer: _Transfer, settings: LayoutSettings, source_wells: Stocks
) -> tuple[str, Dose | None]:
    """The compound, and its concentration where the source well's is known."""
    name = transfer.text("compound")
    if not source_wells or role_of_name(name, settings.vehicles) == "vehicle":
        return name, transfer.dose("stock")
    well = parse_well(transfer.text("source_well")) or ""
    held = source_wells.get((transfer.text("source_plate"), well)) or source_wells.get(("", well))
    where = transfer.cells.get("source_well", transfer.cells["well"])
    if held is None:
        raise where.error(f"is not a well of the source plate's map, {settings.source_plate}. Add it there")
    if name and folded(name) != folded(held[0]):
        raise where.error(
            f"holds '{held[0]}' in {settings.source_plate}, but '{name}' here. Mend one of them"
        )
    return held


def _stock_by_name(name: str, settings: LayoutSettings) -> Dose | None:
    for compound, text in settings.stocks.items():
        if folded(compound) == folded(name):
            return Cell(text, f"The stock of {compound}").parse(parse_dose)
    return None


def _dose(transfer: _Transfer, name: str, stock: Dose | None, settings: LayoutSettings) -> Dose:
    if stock and settings.assay_volume_ul:
        return Dose(stock.amount * transfer.volume_nl() / (1000 * settings.assay_volume_ul), stock.unit)
    if stated := transfer.dose("dose"):
        return stated
    lacking = []
    if not settings.assay_volume_ul:
        lacking.append("the wells' final volume (assay_volume_ul; --assay-volume-ul 50)")
    if not stock:
        lacking.append(
            f"the stock of '{name}' (stocks; --stock '{name}=10 mM') or a map of the source plate "
            "(source_plate)"
        )
    raise UserError(
        f"{transfer.cells['well'].where}: an Echo transfer list holds volumes, not doses. Give "
        f"{' and '.join(lacking)}."
    )
