import io

import numpy as np
import pandas as pd
import pytest
from support import wellscreen

from wellscreen.dose_response.table import fit_table
from wellscreen.errors import UserError

DOSES = np.repeat([0, 8, 40, 200, 1000, 5000, 25000], 3)


def curve(ic50=500, top=2.0, **labels):
    signal = top * (1 / (1 + DOSES / ic50) + np.tile([-0.02, 0, 0.02], 7))
    return pd.DataFrame({**labels, "conc": DOSES, "OD": signal})


def fit(*parts, **options):
    return fit_table(pd.concat(parts), dose="conc", response="OD", **options)


def test_without_plates_each_curve_keeps_its_own_controls():
    fits = fit(curve(drug="a"), curve(100, top=9, drug="b")).fits
    assert fits["drug"].tolist() == ["a", "b"]
    assert fits[["n", "top", "ic50"]].to_numpy() == pytest.approx(np.array([[21, 2, 500], [21, 9, 100]]))


def test_on_one_plate_compounds_share_their_controls():
    assert fit(curve(Drug="a", Plate=1), curve(100, Drug="b", Plate=1)).fits["n"].tolist() == [24, 24]
    samples = fit(curve(sample="a", Plate=1), curve(top=9, sample="b", Plate=1), group_by=["sample"])
    assert samples.fits["n"].tolist() == [21, 21]


def test_rows_named_as_a_solvent_are_every_curves_controls_and_blanks_are_not():
    controls, blanks = curve(stuff="DMSO")[:3], curve(top=0, stuff="blank")[:3]
    fits = fit(controls, blanks, curve(stuff="a")[3:], curve(100, stuff="b")[3:], group_by=["stuff"]).fits
    assert fits[["n", "ic50"]].to_numpy() == pytest.approx(np.array([[21, 500], [21, 100]]))


def test_labels_typed_once_for_a_block_are_refused():
    blocks = [curve(ic50, drug="")[3:].reset_index(drop=True) for ic50 in (100, 500)]
    blocks[0].loc[0, "drug"], blocks[1].loc[0, "drug"] = "a", "b"
    with pytest.raises(UserError, match="Repeat each label"):
        fit(curve(drug="DMSO")[:3], *blocks, group_by=["drug"])


def test_fields_are_not_replicates():
    names = [f"{row}{column}" for column in range(1, 8) for row in "ABC"]
    by_field = fit(*(curve(well=names, field=field) for field in (1, 2, 3))).fits
    assert by_field["n"][0] == 21
    assert by_field["log_ic50_se"][0] == pytest.approx(fit(curve()).fits["log_ic50_se"][0])


def test_times_get_their_own_curves_and_can_be_compared():
    parts = curve(time="24 h"), curve(100, time="48 h")
    assert fit(*parts).fits["time"].tolist() == ["24 h", "48 h"]
    assert fit(*parts, compare="time").comparisons["fold_change"][0] == pytest.approx(5)


def test_combinations_stay_out_unless_they_are_grouped_by():
    parts = curve(drug="a", drug2="b", conc2=0), curve(100, drug="a", drug2="b", conc2=5)
    assert fit(parts[0], parts[1][3:]).fits["ic50"].tolist() == pytest.approx([500])
    assert fit(*parts, group_by=["conc2"]).fits["ic50"].tolist() == pytest.approx([500, 100])


def test_one_hard_curve_never_stops_the_rest():
    parts = [curve(id="fine"), curve(id="undosed")[:3], curve(id="empty").assign(OD=np.nan)]
    parts += [curve(id="no doses").assign(conc=np.nan), curve(id="one")[5:6], curve(id="zeros", top=0)]
    statuses = fit(*parts, group_by=["id"]).fits.set_index("id")["status"].to_dict()
    assert statuses == dict.fromkeys(["undosed", "empty", "no doses", "one"], "too_few") | {
        "fine": "ok",
        "zeros": "flat",
    }


def test_a_stray_spelling_joins_its_curve_and_a_whole_series_does_not():
    table = curve(drug="taxol")
    table.loc[7, "drug"] = "TAXOL."
    analysis = fit(table, curve(drug="KRAS"), curve(100, drug="Kras"))
    assert analysis.fits.set_index("drug")["n"].to_dict() == {"KRAS": 21, "Kras": 21, "taxol": 21}
    assert analysis.findings["check"].tolist() == ["spelling"] * 2


def test_a_group_named_like_a_result_keeps_its_values():
    fits = fit(curve(status="naive", value="x"), group_by=["status", "value"]).fits
    assert fits.loc[0, ["status_group", "value_group", "status"]].tolist() == ["naive", "x", "ok"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (curve().rename(columns={"OD": "od"}), "Did you mean 'od'"),
        (curve().assign(conc=-6.0), "not their logarithms"),
        (curve().assign(OD="high"), "must hold numbers"),
        (curve(role="vehicel"), "Did you mean 'vehicle'"),
    ],
)
def test_mistakes_are_named(table, message):
    with pytest.raises(UserError, match=message):
        fit(table)


def test_the_command_reads_a_table_as_a_spreadsheet_saves_it(tmp_path):
    table = pd.concat([curve(line="=1+1", Dish=1), curve(top=7, line="=1+1", Dish=2)], ignore_index=True)
    table = table.rename(columns={"conc": "Conc (nM)"}).astype({"OD": object})
    table.loc[4, "OD"] = "OVRFLW"
    (tmp_path / "od.csv").write_text(
        "Reader export\n\n" + table.to_csv(index=False, sep=";").replace(".", ",")
    )
    options = "--dose conc --response OD --group-by line --plate Dish --set dose_response.fixed.bottom=0"
    fits = pd.read_csv(io.StringIO(wellscreen("fit", tmp_path / "od.csv", *options.split()).stdout))
    assert fits.loc[0, ["line", "n", "dose_unit", "n_plates"]].tolist() == ["'=1+1", 41, "nM", 2]
    assert fits["ic50"][0] == pytest.approx(500)
    assert "only a bound" in fits["note"][0]


def test_out_adds_the_comparisons_and_the_report(tmp_path):
    pd.concat([curve(line="a"), curve(100, line="b")]).to_csv(tmp_path / "od.csv", index=False)
    options = ["--dose", "conc", "--response", "OD", "--compare", "line", "--out", tmp_path / "out"]
    done = wellscreen("fit", tmp_path / "od.csv", *options, "--set", "report.title=Week 12")
    assert (tmp_path / "out" / "fits.csv").read_text() == done.stdout
    assert pd.read_csv(tmp_path / "out" / "comparisons.csv")["fold_change"][0] == pytest.approx(5)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "within one experiment" in page
    assert "Week 12" in page
