import io

import pandas as pd
import pytest

from wellscreen.readings import Finding, Reading, unreadable
from wellscreen.tables.output import csv_text
from wellscreen.tables.plate import MeasuredPlate, Place
from wellscreen.tables.screen import tabulate


def covered(percent, area_mm2):
    return Reading(
        {"coverage_pct": percent, "covered_area_mm2": percent / 100 * area_mm2, "analysed_area_mm2": area_mm2}
    )


def screen(wells, *, analysis="coverage", fields=(1, 2), **extra):
    readings = {analysis: {Place(well, 1, "c"): by_field for well, by_field in wells.items()}}
    plate = MeasuredPlate("p", list(wells), [None], {"c": fields}, readings, **extra)
    return tabulate([plate], {"c": [analysis]})


def test_areas_are_summed_and_means_weighted():
    [well] = screen({"A01": {1: covered(10, 3), 2: covered(50, 1)}}).tables["wells"].itertuples()
    assert (well.c_coverage_pct, well.c_covered_area_mm2, well.c_analysed_area_mm2) == pytest.approx(
        (20, 0.8, 4)
    )


def test_a_missing_field_empties_totals_and_is_a_finding():
    result = screen({"A01": {1: covered(10, 3), 2: covered(50, 1)}, "A02": {2: covered(30, 1)}})
    well = result.tables["wells"].set_index("well").loc["A02"]
    assert well.c_coverage_pct == 30
    assert pd.isna(well.c_covered_area_mm2)
    assert result.findings[["well", "check"]].to_numpy().tolist() == [["A02", "missing_field"]]


def test_an_unreadable_field_voids_its_well_alone():
    result = screen(
        {"A01": {1: covered(10, 1), 2: unreadable("x.tif")}, "A02": {1: covered(5, 1), 2: covered(7, 1)}}
    )
    assert result.tables["wells"].c_coverage_pct.fillna(-1).tolist() == [-1, 6]
    assert result.findings.message.tolist() == ["Field 2: x.tif"]


def test_a_bound_stays_a_bound_when_pooled():
    fields = {
        1: Reading({"deepest_plane_um": 100}),
        2: Reading({"deepest_plane_um": 300}, [], ["deepest_plane_um"]),
    }
    result = screen({"A01": fields}, analysis="invasion")
    assert result.values.query("is_bound")[["metric", "value"]].to_numpy().tolist() == [
        ["deepest_plane_um", 300]
    ]
    assert result.tables["wells"].lower_bounds.tolist() == ["c_deepest_plane_um"]


def test_the_map_joins_as_text_and_mismatches_are_findings():
    layout = {well: {"compound": "007", "role": "treated", "time": "late"} for well in ("A01", "B01")}
    result = screen(
        {"A01": {1: covered(1, 1)}, "A02": {1: covered(2, 1)}},
        fields=[1],
        layout=layout,
        columns={"day": "3"},
    )
    columns = ["well", "time", "compound", "map_time", "day"]
    assert result.tables["wells"][columns].to_numpy().tolist() == [
        ["A01", 1, "007", "late", "3"],
        ["A02", 1, "", "", "3"],
    ]
    assert set(zip(result.findings.well, result.findings.check, strict=True)) == {
        ("B01", "not_imaged"),
        ("A02", "not_mapped"),
    }


def test_barcodes_are_compared_with_vehicles_of_the_same_cell_line():
    bars = {"A01": [100.0, 50.0], "A02": [70.0], "B01": [900.0], "B02": []}
    wells = {
        well: {1: Reading({"branch_count": 1}, tables={"branches": {"length_um": b}})}
        for well, b in bars.items()
    }
    layout = {
        well: {"cell_line": well[0], "role": "vehicle" if well[2] == "1" else "treated"} for well in bars
    }
    result = screen(wells, analysis="vessels", fields=[1], layout=layout)
    assert result.tables["wells"].c_barcode_distance_um.fillna(-1).tolist() == [-1, 30 + 50, -1, 900]
    assert result.tables["branches"].well.tolist() == ["A01", "A01", "A02", "B01"]


def test_formulas_are_written_as_text_and_numbers_are_not():
    table = pd.DataFrame(
        {"name": ["=1+1", "@x", "-5", "+cmd", "-", "a,b"], "value": [-1.5, 1e-9, 0, 1, 2, 3]}
    )
    written = pd.read_csv(io.StringIO(csv_text(table)))
    assert written.name.tolist() == ["'=1+1", "'@x", "-5", "'+cmd", "-", "a,b"]
    assert written.value.equals(table.value)


def test_depths_are_bounds_where_the_first_read_gave_no_surface():
    def depth():
        return {1: Reading({"invasion_depth_um": 80}, carry={"baseline": {}})}

    readings = {
        Place("A01", 1, "c"): depth(),
        Place("A01", 2, "c"): depth(),
        Place("A02", 1, "c"): {1: unreadable("x.tif")},
        Place("A02", 2, "c"): depth(),
    }
    plate = MeasuredPlate("p", ["A01", "A02"], [0, 24], {"c": [1]}, {"invasion": readings})
    wells = tabulate([plate], {"c": ["invasion"]}).tables["wells"]
    assert wells.lower_bounds.tolist() == ["", "", "", "c_invasion_depth_um"]
    assert wells.elapsed_h.tolist() == [0, 24, 0, 24]


def test_samples_named_like_wells_need_not_be_alike():
    readings = {
        Place(name, time, "c"): {1: covered(5, 1)} for name, time in [("s1", 1), ("s1", 2), ("s2", 1)]
    }
    plate = MeasuredPlate("p", ["s1", "s2"], [0, 24], {"c": [1]}, {"coverage": readings})
    assert tabulate([plate], {"c": ["coverage"]}).findings.empty


def test_a_blank_frame_is_not_an_inhibited_well():
    place, blank = Place("A01", 1, "c"), Reading(findings=[Finding("blank_frame", "failed", "All black.")])
    readings = {"project": {place: {1: blank}}, "vessels": {place: {1: Reading({"total_length_um": 0.0})}}}
    plate = MeasuredPlate("p", ["A01"], [None], {"c": [1]}, readings)
    assert tabulate([plate], {"c": ["vessels"]}).tables["wells"].c_total_length_um.isna().all()
