"""Tables and grids, as people save them."""

import math

import openpyxl
import pytest
from support import wellscreen

from wellscreen.errors import UserError
from wellscreen.plates.layout import plate_rows, read_layout
from wellscreen.plates.settings import LayoutSettings
from wellscreen.plates.table import doses, numbers, read_table

CLEAN = [
    ["A01", "DMSO", 0, "vehicle"],
    ["A02", "NA", 0.5, "treated"],
    ["B01", "007", 1250, "treated"],
    ["B02", "007", 0, "vehicle"],
]
SAME_MAPS = {
    "simple": "well,compound,dose_um\nA01,DMSO,0\nA02,NA,0.5\nB01,007,1250\nB02,007,0\nB03,,\n",
    "european": "\ufeffPlate map, 3 May;;\r\n\r\nWELL;Drug;Conc. (µM)\r\nb2;007;0\r\n;;\r\na1;DMSO;0,1 %\r\n"
    "a2;NA;0,5\r\nb1;007;1.250\r\nmade by the robot;;\r\n",
    "apart": "Row\tCol\tAgent\tDose\tUnits\n1\t1\tDMSO\t\t\n"
    "A\t2.0\tNA\t500\tnM\n2\t01\t007\t1.25\tmM\nB\t2\t007\t0\t\n",
    "units row": "well,compound,dose\n,,(nM)\nA1,DMSO,n/a\nA2,NA,500\n"
    "B1,007,1.25e6\nB2,007,vehicle\nB2,007,0\n",
    "stacked": "compound,1,2,3\nA,DMSO,NA,\nB,007,007,\n\nDose (nM),1,2,3\nA,0,500,\nB,1250000,0,\n",
    "side by side": "Drug,,,,,Dose,,,\n,1,2,3,,µM,1,2,3\nA,DMSO,NA,,,A,0,0.5,\nB,007,007,,,B,1250,0,\n",
    "one grid": ",1,2,3\nA,DMSO,NA 500 nM,empty\nB,007 (1.25 mM),007 0 nM,\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "map.csv").write_bytes(text.encode())
        return read_layout(tmp_path / "map.csv", LayoutSettings(**settings))

    return read


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Seeded on Monday"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("form", SAME_MAPS)
def test_every_form_gives_the_same_map(read, form):
    layout = read(SAME_MAPS[form])
    assert list(layout) == ["well", "compound", "dose_um", "role"]
    assert layout.to_numpy().tolist() == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well,compound,dose\nA1,x,5\n", "cell C2: '5' has no unit"),
        ("well,compound,dose_um\nA1,x,5\nA01,x,6\n", "cell A3: well A01 is mapped a second time.*cell A2"),
        ("well,compound,dose_um\nA1,x,0,5\n", "row 2 has more cells"),
        ("well;compound;dose_um\nA1;x;1,250\n", "cell C2: '1,250' may mean"),
        ("well,compound,dose_um\nA1,x,\n", "cell C2: 'x' has no dose"),
        ("well,compound,dose_um\nA1,x,1\nA2,,2\n", "cell C3: '2' is a dose with no compound"),
        ("well,compound,dose_um\nA99,x,1\n", "cell A2: 'A99' is not a well"),
        ("row,col,compound,dose_um\n0,0,x,1\n", "cell A2.*not a well"),
        ("well,compound,dose_um,role\nA1,x,1,boss\n", "cell D2: 'boss' is not a role"),
        ("well,compound,dose_um,role\nA1,x,1,control\n", "cell D2.*with a dose of 'x'"),
        ("well,compound,dose_um,unit\nA1,x,1,nM\n", "cell D2: 'nM' disagrees"),
        ("well,compound,dose_um,conc_nM\nA1,x,1,5\n", "disagrees with the dose"),
        ("well,stuff,dose_um\nA1,x,1\n", "clearly the compound"),
        ("well,compound,log conc\nA1,x,-6\n", "clearly the dose"),
        ("well,compound,Dose (?M)\nA1,x,5\n", "cell C2: '5' has no unit"),
        ("well,compound,dose\nA1,x,5 \ufffdg/mL\n", "cell C2.*unit that isn't known"),
        ("well,compound,dose_um,dose_2_um\nA1,x,1,5\n", "'dose_2_um' and no compound"),
        ('well,compound,dose_um\nA1,"x,1\nA2,y,2\n', "row 2: a quotation mark"),
        ("plate,well,compound,dose_um\np,A1,x,1\n,A2,x,2\n", "cell A3 is empty"),
        ("well,compound,dose_um\n", "nothing below it"),
        ("drug,1,3\nA,x,x\nB,y,y\n\ndose_um,1,2\nA,1,2\nB,1,2\n", "cell A2.*not numbered"),
        ("dose_um,1,2\nA,1,2\nB,1,2\n\ndrug,1,3\nA,x,x\nB,y,y\n", "cell A6"),
        (",1,2\nA,0,5\n", "not clear what this grid holds"),
        ("a,b\n1,2\n", "no plate map that is understood"),
        ("", "is empty"),
    ],
)
def test_what_is_unclear_is_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_settings_say_what_the_file_does_not(read):
    text = "well;Stuff;Level\nA1;Captisol;2\nA2;x;1,250\n"
    settings = {
        "columns": {"compound": "stuff", "dose": "Level"},
        "dose_unit": "nM",
        "vehicles": ("captisol",),
    }
    layout = read(text, decimal="comma", **settings)
    assert layout.to_numpy().tolist() == [["A01", "Captisol", 0, "vehicle"], ["A02", "x", 0.00125, "treated"]]


def test_a_mistyped_column_is_not_replaced_by_another(read):
    with pytest.raises(UserError, match=r"'Finl'.*Did you mean 'Final'"):
        read("well,compound,conc (mM),Final\nA1,x,10,5\n", columns={"dose": "Finl"}, dose_unit="nM")


def test_a_first_sample_with_no_dose_is_no_row_of_units(read):
    layout = read("well,compound,dose,unit\nchip1,DMSO,,nM\nchip2,x,5,nM\n", named_samples=True)
    assert layout[["well", "dose_um"]].to_numpy().tolist() == [["chip1", 0], ["chip2", 0.005]]


def test_what_splits_curves_has_one_spelling(read):
    layout = read("well,drug,dose_um,growth condition\nA1,ab,1,Low\nA2,ab,2,Low\nA3,\uff41\uff42,3,low\n")
    assert layout[["compound", "growth_condition"]].to_numpy().tolist() == [["ab", "Low"]] * 3


def test_dmf_is_a_drug_unless_it_is_listed_as_a_solvent(read):
    text = "well,compound,dose_um\nA1,DMF,0\nA2,DMF,30\n"
    assert read(text)["role"].tolist() == ["vehicle", "treated"]
    assert read(text, vehicles=("DMF",))["role"].tolist() == ["vehicle", "vehicle"]


def test_mass_doses_stay_apart_from_molar_ones(read):
    layout = read("well,compound,dose\nA1,VEGF,50 ng/ml\nA2,VEGF,1 ug/ml\nA3,x,5 nM\n")
    assert layout["dose_um"].tolist() == pytest.approx([math.nan, math.nan, 0.005], nan_ok=True)
    assert layout[["dose", "dose_unit"]][:2].to_numpy().tolist() == [[50, "ng/mL"], [1, "µg/mL"]]
    assert plate_rows(layout, "p")[["dose", "dose_unit"]][:2].to_numpy().tolist() == [
        [50, "ng/mL"],
        [1000, "ng/mL"],
    ]


def test_ranges_other_columns_and_spellings(read):
    layout = read("Wells,Paclitaxel (nM),Cell Line,Time\nA1:B2,10,SiHa,3\nA3,0,siha,3\n")
    assert layout["well"].tolist() == ["A01", "A02", "A03", "B01", "B02"]
    assert plate_rows(layout, "p").iloc[2].to_dict() == {
        "well": "A03", "compound": "", "dose_um": 0, "role": "vehicle", "cell_line": "SiHa", "time": "3",
    }  # fmt: skip
    assert layout.loc[0, ["compound", "dose_um"]].tolist() == ["Paclitaxel", 0.01]


def test_a_plate_is_chosen_by_name(read):
    layout = read("barcode,well,compound,dose_um\n10,A1,x,10\n2,A1,x,2\n")
    assert layout["plate"].tolist() == ["2", "10"]
    assert plate_rows(layout, "plate_2")["dose_um"].tolist() == [2]
    with pytest.raises(UserError, match=r"no plate 'siha'.*2, 10"):
        plate_rows(layout, "siha")


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    path = tmp_path / "map.xlsx"
    book = workbook(
        path, Map=[["Well", "Drug", "Dose"], ["A1", 7, 3.125], ["A2", None, 6], ["A3", "DMSO", 0.001]]
    )
    sheet = book["Map"]
    sheet.merge_cells("B2:B3")
    for cell, style in {"B2": "000", "C2": '0.0" nM"', "C3": r"0\ \n\M", "C4": "0.0%"}.items():
        sheet[cell].number_format = style
    book.save(path)
    assert read_layout(path)[["compound", "dose_um"]].to_numpy().tolist() == [
        ["007", 0.003125],
        ["007", 0.006],
        ["DMSO", 0],
    ]


def test_sheets_are_variables_or_plates(tmp_path):
    def grid(name, value):
        return [[name, 2, 3], ["B", value, value]]

    workbook(tmp_path / "one.xlsx", Compound=grid("", "x"), Dose_nM=grid("", 5))
    assert read_layout(tmp_path / "one.xlsx").to_numpy().tolist() == [
        [well, "x", 0.005, "treated"] for well in ("B02", "B03")
    ]
    workbook(tmp_path / "two.xlsx", **{name: grid("drug", name) + grid("dose_um", 1) for name in "pq"})
    layout = read_layout(tmp_path / "two.xlsx")
    assert layout["plate"].tolist() == layout["compound"].tolist() == list("ppqq")


@pytest.mark.parametrize(
    ("treatments", "cells"),
    [
        ([["well", "drug", "dose_um"], ["A1", "x", 1]], [["well", "cell line"], ["A1", "SiHa"]]),
        ([["well", "drug", "dose_um"], ["A1", "x", 1]], [["cell line", 1, 2], ["A", "SiHa", "CaSki"]]),
        ([["drug", 1, 2], ["A", "x 1 nM", "x 2 nM"]], [["well", "cell line"], ["A1", "SiHa"]]),
    ],
)
def test_cell_lines_on_a_sheet_of_their_own_are_not_passed_over(tmp_path, treatments, cells):
    workbook(tmp_path / "map.xlsx", Map=treatments, Cells=cells)
    with pytest.raises(UserError, match="sheet 'Cells' has 'cell line'"):
        read_layout(tmp_path / "map.xlsx")
    assert read_layout(tmp_path / "map.xlsx", LayoutSettings(sheet="Map"))["well"][0] == "A01"


def test_the_command_prints_a_map_that_reads_back(tmp_path):
    (tmp_path / "map.csv").write_text("well,compound,dose\nA1,=1+1,5\n")
    printed = wellscreen("layout", tmp_path / "map.csv", "--set", "layout_options.dose_unit=nM").stdout
    assert printed == "well,compound,dose_um,role\nA01,'=1+1,0.005,treated\n"
    (tmp_path / "map.csv").write_text(printed)
    assert read_layout(tmp_path / "map.csv")["compound"].tolist() == ["=1+1"]


def test_a_table_to_fit(tmp_path):
    path = tmp_path / "reader.csv"
    path.write_text("Viability;;\n\nDrug;Dose (nM);Signal\nNA;DMSO;1 200,5\n\nNA;2,5;n/a\nNA;10;3\n")
    table = read_table(path, columns=["drug", "dose", "signal"])
    assert table["drug"].tolist() == ["NA"] * 3
    assert doses(table, "dose").to_numpy().tolist() == [[0, "nM"], [2.5, "nM"], [10, "nM"]]
    assert numbers(table, "signal").tolist() == pytest.approx([1200.5, math.nan, 3], nan_ok=True)
    with pytest.raises(UserError, match=r"cell B4 \(column 'dose'\): 'DMSO' is not a number"):
        numbers(table, "dose")
    with pytest.raises(UserError, match=r"no column 'signl'\. Did you mean 'Signal'"):
        read_table(path, columns=["dose", "signl"])
    with pytest.raises(UserError, match="'drug' and 'DRUG' both name"):
        read_table(path, columns=["drug", "DRUG"])


def test_a_header_and_a_column_that_disagree_on_the_unit_are_refused(tmp_path):
    path = tmp_path / "reader.csv"
    path.write_text("conc (nM),unit,y\n1,nM,3\n10,uM,2\n")
    with pytest.raises(UserError, match=r"cell B3.*header, nM"):
        doses(read_table(path, columns=["conc (nM)", "unit"]), "conc (nM)")


def test_fit_never_replaces_its_table(tmp_path):
    path, text = tmp_path / "fits.csv", "dose,y\n0,9\n1,8\n2,5\n4,2\n8,1\n"
    path.write_text(text)
    done = wellscreen("fit", path, "--dose", "dose", "--response", "y", "--out", tmp_path, check=False)
    assert ("would replace" in done.stderr, path.read_text()) == (True, text)


def test_several_molar_units_become_micromolar_and_totals_are_refused(tmp_path):
    path = tmp_path / "reader.csv"
    path.write_text("drug,dose,y\nx,10 nM,1\nx,1 mM,2\n")
    assert doses(read_table(path, columns=["dose"]), "dose").to_numpy().tolist() == [
        [0.01, "µM"],
        [1000, "µM"],
    ]
    path.write_text("drug,dose,y\nx,1,1\nx,2,2\nTotal,3,3\n")
    with pytest.raises(UserError, match="cell A4: 'Total' looks like a summary"):
        read_table(path, columns=["dose"])
