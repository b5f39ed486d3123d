"""The figures, the workbook and the methods paragraph."""

from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from report.screens import report_writer, simulated_pictures, simulated_values

from wellscreen.report import labels, thumbnails, workbook
from wellscreen.report.inputs import ChannelUse, Methods, PlateScale
from wellscreen.report.methods import methods_paragraph
from wellscreen.report.plots import Axis, Plot, linear_axis
from wellscreen.vessels.settings import VesselSettings

SVG = "{http://www.w3.org/2000/svg}"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def coverage(**options):
    values = simulated_values(**options)
    return values[(values["metric"] == "coverage_pct") & (values["channel"] == "cancer")]


def test_every_figure_is_a_file_with_a_safe_name_and_the_same_bytes(tmp_path):
    values = coverage(plates=2, reads=2)
    values["compound"] = values["plate"].map({"plate_1": "../A/b", "plate_2": "a b"})
    reference = values[["plate", "well", "time", "channel", "metric"]].assign(reference=values["value"] + 1)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "curve-stale.svg").touch()
    write = report_writer(tmp_path, values, reference=reference)
    write()
    first = contents(tmp_path)
    names = [path.name for path in first if path.parent.name == "figures"]
    kinds = pd.Series(names).str.split("-").str[0].value_counts().to_dict()
    assert kinds == {"curve": 4, "plate": 4, "time": 4, "agreement": 4, "forest": 1}
    for name in names:
        assert ElementTree.parse(tmp_path / "figures" / name).getroot().tag == f"{SVG}svg"
    write()
    assert contents(tmp_path) == first


def test_points_lie_where_the_axes_say(tmp_path):
    values = coverage()
    values.loc[values["well"] == "A04", "value"] = 30.0
    report_writer(tmp_path, values)()
    root = ElementTree.parse(next((tmp_path / "figures").glob("curve-*.svg"))).getroot()
    ticks = {text.text: text for text in root.iter(f"{SVG}text")}
    # A04 has 1 µM.
    point = root.find(f".//{SVG}a[@href='../report.html#well-3']/{SVG}path")
    assert point.get("transform") == f"translate({ticks['1'].get('x')} {ticks['30'].get('y')})"
    assert {"Dose (µM)", "Coverage (%)"} <= set(root.itertext())


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([0, 47], ["0", "10", "20", "30", "40"]),
        ([-0.3, 0.7, float("nan")], ["−0.2", "0", "0.2", "0.4", "0.6"]),
        ([1000, 1001], ["1,000", "1,000.2", "1,000.4", "1,000.6", "1,000.8", "1,001"]),
        ([0, 0], ["−1", "−0.5", "0", "0.5", "1"]),
    ],
)
def test_ticks_are_round_and_distinct(values, names):
    assert list(linear_axis(values).names.values()) == names


def test_a_line_breaks_at_a_missing_value_and_stops_at_the_axes():
    plot = Plot(Axis(0, 10, {}), Axis(0, 10, {}), size=(100, 100))
    plot.add_line([1, 2, 3, 4, 5], [1, 2, float("nan"), 4, 50], "red", 1)
    line = ElementTree.fromstring(plot.figure("curve", [], ("", "")).svg).find(".//*[@stroke='red']")
    assert line.get("d") == "M10.0 -10.0L20.0 -20.0M40.0 -40.0L50.0 -100.0"


def test_other_pictures_are_given_up_before_overlays(tmp_path):
    pictures = simulated_pictures(tmp_path, coverage(shape=(1, 2)))
    left_out = set()
    for budget in range(80_000, 300_000, 30_000):
        urls = thumbnails.embed(pictures, budget)
        assert sum(map(len, urls.values())) <= budget
        left_out |= {picture.name for picture in pictures if picture not in urls}
    assert left_out == {"barcode.jpg"}


def test_the_workbook_keeps_text_as_text_and_says_what_is_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_CELLS", 20)
    names = ["=1+1", "007", "<r>x</r>", "http://a.b"]
    tables = {
        "fits": pd.DataFrame({"compound": names, "ic50": [0.5, None, 2, 3]}),
        "branches": pd.DataFrame({"a": range(30)}),
    }
    assert workbook.write_workbook(tmp_path / "t.xlsx", tables) == ["branches"]
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert [(cell.value, cell.data_type) for cell in book["fits"]["A"][1:]] == [(name, "s") for name in names]
    assert [cell.value for cell in book["fits"]["B"]] == ["ic50", 0.5, None, 2, 3]
    assert "30 rows" in book["branches"]["A1"].value


def test_the_methods_follow_each_plates_settings():
    usual, other = VesselSettings(), VesselSettings(diameter_um=60, method="sato")
    paragraph = methods_paragraph(
        Methods(
            settings={"vessels": usual},
            plate_settings={"p": {"vessels": usual}, "q": {"vessels": other}},
            channels={"endothelial": ChannelUse("GFP", ("vessels",))},
            plates={name: PlateScale((3.25,), (50.0,)) for name in "pq"},
        ),
        None,
    )
    assert "The pixel size was 3.25 µm and the Z step was 50 µm." in paragraph
    assert "On q: vessels in the endothelial (GFP) channel were segmented by Sato's filter" in paragraph
    assert "diameter of 60 µm" in paragraph.partition("On q")[2]
    assert "numpy " in paragraph
    assert "Coverage" not in paragraph


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.012345, "0.0123"),
        (999.7, "1,000"),
        (12345.6, "12,346"),
        (2.5e-7, "2.5×10⁻⁷"),
        (1e-6, "10⁻⁶"),
        (-0.0, "0"),
    ],
)
def test_numbers_for_reading(value, shown):
    assert labels.number(value) == shown
