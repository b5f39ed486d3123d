"""`wellscreen fit`: dose-response statistics for anybody's table."""

import argparse
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from wellscreen.cli.options import add_set_option, overrides
from wellscreen.dose_response.results import Analysis
from wellscreen.dose_response.settings import DoseResponseSettings
from wellscreen.dose_response.table import TableScreen, as_screen
from wellscreen.errors import UserError
from wellscreen.plates.table import doses, numbers, read_table
from wellscreen.plates.wells import parse_well
from wellscreen.report.settings import ReportSettings
from wellscreen.schema import as_mapping, parse
from wellscreen.tables.output import csv_text, write_csv

_MEANINGS = {
    "plate": "the plate; curves that span plates are normalised to each one's controls",
    "experiment": "the independent experiment; intervals and tests are then taken across them",
    "well": "the well",
    "role": "a well's role: treated, vehicle, untreated, positive, blank or excluded",
    "compound": "the compound; a plate's compounds share its controls",
    "time": "the time point; each gets its own curves",
}
# `>100`, or a reader's word for a signal beyond its range.
_BOUND = r"[<>≤≥]=? ?[-+]?[\d.,].*|OVRFLW|OVER|OVERFLOW|#SAT"
_SHOWN_FINDINGS = 20


@dataclass(frozen=True)
class FitSettings:
    """The sections of the config that `--set` reaches."""

    dose_response: DoseResponseSettings = field(default_factory=DoseResponseSettings)
    report: ReportSettings = field(default_factory=ReportSettings)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV, TSV or xlsx file with a row for each well")
    parser.add_argument("--dose", required=True, metavar="COL", help="the doses; rows at 0 are the controls")
    parser.add_argument("--response", required=True, metavar="COL", help="the measured values")
    parser.add_argument(
        "--group-by",
        nargs="+",
        action="extend",
        default=[],
        metavar="COL",
        help="a curve for each combination",
    )
    parser.add_argument("--compare", metavar="COL", help="test log IC50s between this column's values")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write the tables and a report here")
    parser.add_argument("--sheet", help="the sheet of a workbook")
    parser.add_argument(
        "--decimal", choices=["point", "comma"], help="the decimal mark, where it is in doubt"
    )
    columns = parser.add_argument_group("further columns, found by themselves when named like the option")
    for name, meaning in _MEANINGS.items():
        columns.add_argument(f"--{name}", metavar="COL", help=meaning)
    add_set_option(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = _settings(arguments)
    screen = _read(arguments, settings.dose_response)
    analysis = screen.analyse(draw=arguments.out is not None)
    if arguments.out:
        _write(arguments, screen, analysis, settings.report)
    _tell(arguments, analysis)
    sys.stdout.write(csv_text(analysis.fits))


def _settings(arguments: argparse.Namespace) -> FitSettings:
    options = {key: value for key in ("group_by", "compare") if (value := getattr(arguments, key))}
    changes = overrides(arguments)
    changes["dose_response"] = as_mapping(changes.get("dose_response"), "dose_response") | options
    return parse(FitSettings, changes)


def _read(arguments: argparse.Namespace, settings: DoseResponseSettings) -> TableScreen:
    dose, response = arguments.dose, arguments.response
    named = {name: column for name in _MEANINGS if (column := getattr(arguments, name))}
    columns = [dose, response, *settings.named_columns, *named.values()]
    table = read_table(arguments.table, columns=columns, sheet=arguments.sheet, decimal=arguments.decimal)
    amounts = doses(table, dose)
    is_bound = table[response].str.fullmatch(_BOUND, case=False)
    table.loc[is_bound, response] = ""
    table[response], table[dose] = numbers(table, response), amounts["dose"]
    if "dose_unit" not in (dose, response):
        table["dose_unit"] = amounts["dose_unit"]
    if is_bound.any():
        table["is_bound"] = is_bound
    return as_screen(pd.DataFrame(table), dose=dose, response=response, settings=settings, named=named)


def _write(
    arguments: argparse.Namespace, screen: TableScreen, analysis: Analysis, settings: ReportSettings
) -> None:
    from wellscreen.report.inputs import Methods
    from wellscreen.report.page import write_report

    tables = analysis.tables() | {"qc": analysis.findings}
    if arguments.table.resolve() in [(arguments.out / f"{name}.csv").resolve() for name in tables]:
        raise UserError(
            f"The results would replace your table, {arguments.table}. Give --out another folder."
        )
    for name, table in tables.items():
        write_csv(table, arguments.out / f"{name}.csv")
    has_wells = screen.values["well"].map(parse_well).notna().all()
    write_report(
        arguments.out,
        analysis=analysis,
        values=screen.values if has_wells else None,
        qc=analysis.findings,
        tables=tables,
        methods=Methods(settings={"dose_response": screen.settings}, source=arguments.table.name),
        settings=settings,
    )


def _tell(arguments: argparse.Namespace, analysis: Analysis) -> None:
    findings = analysis.findings
    lines = [
        f"{' '.join(filter(None, ['warning', finding.plate, finding.well]))}: {finding.message}"
        for finding in findings.head(_SHOWN_FINDINGS).itertuples()
    ]
    if len(findings) > _SHOWN_FINDINGS:
        lines.append(
            f"There are {len(findings) - _SHOWN_FINDINGS} more findings; --out writes them to qc.csv."
        )
    if arguments.out:
        lines.append(f"The report is {arguments.out / 'report.html'}")
    elif len(analysis.comparisons):
        lines.append("Add --out DIR to get the comparisons.")
    sys.stderr.writelines(f"{line}\n" for line in lines)
