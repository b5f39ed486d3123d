"""Writes the report, its figures and the workbook."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from wellscreen.dose_response.results import WITHIN, Analysis
from wellscreen.dose_response.rows import counted
from wellscreen.files import write_file
from wellscreen.plates.wells import is_well
from wellscreen.report import labels, listings
from wellscreen.report.agreement import agreement_figures
from wellscreen.report.curves import MOST_FORESTS, CurveFigures
from wellscreen.report.heat_maps import HeatMaps
from wellscreen.report.inputs import Methods, Picture
from wellscreen.report.methods import methods_paragraph, setting_rows
from wellscreen.report.plots import Figure
from wellscreen.report.settings import ReportSettings
from wellscreen.report.templating import template
from wellscreen.report.thumbnails import embed
from wellscreen.report.time_courses import MOST_FIGURES, time_courses
from wellscreen.report.well_data import well_data
from wellscreen.report.wells import Wells
from wellscreen.report.workbook import write_workbook

_KINDS = ("curve", "forest", "plate", "time-course", "agreement")
_PICTURES_MARK = "<!--pictures-->"


def write_report(
    folder: Path,
    *,
    analysis: Analysis,
    values: pd.DataFrame | None,
    qc: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    pictures: Sequence[Picture] = (),
    methods: Methods,
    settings: ReportSettings = ReportSettings(),  # noqa: B008
) -> None:
    """Write `report.html`, `figures/*.svg` and `tables.xlsx` into `folder`.

    `values` has a row for each well, read, channel and metric. `qc` has every finding to show, and `tables`
    the workbook's sheets by name.
    """
    compare = getattr(methods.settings.get("dose_response"), "compare", None)
    fits, comparisons = (
        listings.in_reading_order(table, compare) for table in (analysis.fits, analysis.comparisons)
    )
    analysis = replace(analysis, fits=fits, comparisons=comparisons)
    wells = Wells(values, pictures, fits)
    heat_maps = HeatMaps(wells)
    figures = _draw(analysis, wells, qc, compare, settings)
    _write_figures(folder / "figures", chain(*figures.values(), heat_maps.for_files()))
    page = template("report.html.j2").render(
        _answers(analysis, figures["curves"], settings),
        **_findings(qc, wells),
        **figures,
        title=settings.title,
        overview=_overview(wells, methods),
        unseen_sinking=_plates_blind_to_sinking(wells, methods),
        plates=heat_maps.for_page(),
        most_forests=MOST_FORESTS,
        most_time_courses=MOST_FIGURES,
        data=well_data(wells, qc, pictures, folder),
        has_pictures=bool(pictures),
        too_large=write_workbook(folder / "tables.xlsx", tables),
        methods=methods_paragraph(methods, analysis),
        settings=list(setting_rows(methods)),
    )
    # The pictures get the room that the rest of the page leaves, and go in last.
    urls = embed(pictures, settings.size_mb * 1e6 - len(page.encode()) - len(pictures))
    lines = "\n".join(urls.get(picture, "") for picture in pictures)
    write_file(folder / "report.html", page.replace(_PICTURES_MARK, lines))


def _draw(
    analysis: Analysis, wells: Wells, qc: pd.DataFrame, compare: str | None, settings: ReportSettings
) -> dict[str, list[Figure]]:
    excluded = {(row.plate, row.well) for row in qc[qc["check"] == "excluded"].itertuples()}
    drawer = CurveFigures(analysis, compare, wells)
    return {
        "curves": drawer.curves(settings.max_figures),
        "forests": drawer.forests(),
        "agreements": list(agreement_figures(analysis, wells)),
        "time_courses": time_courses(wells, analysis.group_columns, excluded),
    }


def _write_figures(folder: Path, figures: Iterable[Figure]) -> None:
    """Names hold only lower-case letters, digits and hyphens, which are safe and distinct on any disk."""
    folder.mkdir(parents=True, exist_ok=True)
    written: set[Path] = set()
    for figure in figures:
        words = re.findall("[a-z0-9]+", figure.title.replace("µ", "u").replace("%", "pct").lower())
        stem = "-".join([figure.kind, *words])[:120]
        path, copies = folder / f"{stem}.svg", 1
        while path in written:
            copies += 1
            path = folder / f"{stem}--{copies}.svg"
        written.add(path)
        # Only the page can show a well.
        write_file(path, figure.svg.replace('<a href="#well-', '<a href="../report.html#well-'))
    # Other files in the folder may be the user's own.
    for path in {path for kind in _KINDS for path in folder.glob(f"{kind}-*.svg")} - written:
        path.unlink()


def _answers(analysis: Analysis, curves: Sequence[Figure], settings: ReportSettings) -> dict[str, Any]:
    links = {curve: f"#curves-{at}" for at, figure in enumerate(curves, 1) for curve in figure.curve_ids}
    return {
        "fits": listings.fit_listing(analysis, links) if len(analysis.fits) else None,
        "statuses": set(analysis.fits["status"]),
        "undrawn": len(analysis.fits) - len(links) if len(curves) == settings.max_figures else 0,
        "comparisons": listings.comparison_listing(analysis) if len(analysis.comparisons) else None,
        "is_within_experiment": (analysis.comparisons["basis"] == WITHIN).any(),
        "combinations": (analysis.findings["check"] == "combination").any(),
        "quality": listings.quality_listing(analysis) if len(analysis.plate_quality) else None,
        "agreement_tables": listings.agreement_listings(analysis),
    }


def _findings(qc: pd.DataFrame, wells: Wells) -> dict[str, Any]:
    failed, warnings = qc[qc["level"] == "failed"], qc[qc["level"] != "failed"]
    return {
        "failures": listings.finding_listing(failed, wells) if len(failed) else None,
        "failed_wells": len({(row.plate, row.well) for row in failed.itertuples() if labels.text(row.well)}),
        "warning_count": len(warnings),
        "warnings": {
            labels.column_name(check): listings.finding_listing(rows, wells)
            for check, rows in warnings.groupby("check")
        },
    }


def _overview(wells: Wells, methods: Methods) -> str:
    plates = len({plate for plate, _ in wells.keys})
    noun = "well" if all(is_well(well) for _, well in wells.keys) else "sample"
    return labels.joined(
        [
            methods.source,
            f"{counted(len(wells.keys), noun)} on {counted(plates, 'plate')}" if plates else "",
            counted(len(wells.times), "read") if wells.times[1:] else "",
            *(f"{name}: {', '.join(use.measure)}" for name, use in methods.channels.items()),
        ]
    )


def _plates_blind_to_sinking(wells: Wells, methods: Methods) -> list[str]:
    """Those whose invasion is measured from a surface that the same read gave."""
    invasion = wells.values[wells.values["metric"] == "invasion_depth_um"]
    if not methods.channels:
        return []
    return [
        plate
        for plate, reads in invasion.groupby("plate")["time"].nunique().items()
        if reads == 1
        or getattr(methods.plate_settings.get(plate, methods.settings).get("invasion"), "surface", "")
        == "each_read"
    ]
