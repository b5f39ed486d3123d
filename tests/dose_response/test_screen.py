import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wellscreen.dose_response.agreement import read_reference
from wellscreen.dose_response.compare import holm
from wellscreen.dose_response.methods import describe
from wellscreen.dose_response.screen import analyse_screen
from wellscreen.dose_response.settings import DoseResponseSettings, check_settings
from wellscreen.errors import UserError
from wellscreen.schema import parse

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DOSES = (0.008, 0.04, 0.2, 1, 5, 25)
READ = {"time": 1, "elapsed_h": 48.0, "channel": "cancer", "metric": "coverage_pct", "unit": "%"}


def wells(column, level, *, rows="BCD", gain=1.0, **labels):
    """Three wells that scatter evenly about `level`, so that fits give the true curve."""
    return pd.DataFrame(
        {"plate": "p1", "well": [f"{row}{column:02d}" for row in rows], **READ, "is_bound": False}
        | {"value": gain * (level + np.array([-1.0, 0, 1])), "cell_line": "SiHa", "dose_um": np.nan}
        | labels
    )


def vehicle(level=60, column=2, **labels):
    return wells(column, level, **({"role": "vehicle", "compound": "DMSO", "dose_um": 0.0} | labels))


def series(ic50=0.5, top=60, doses=DOSES, **labels):
    labels = {"role": "treated", "compound": "taxol"} | labels
    return pd.concat(
        wells(3 + at, top / (1 + dose / ic50), dose_um=dose, **labels) for at, dose in enumerate(doses)
    )


def plate(ic50=0.5, top=60, **labels):
    return pd.concat([vehicle(top, **labels), series(ic50, top, **labels)], ignore_index=True)


def analyse(*parts, reference=None, **settings):
    values = pd.concat(parts, ignore_index=True)
    return analyse_screen(values, parse(DoseResponseSettings, settings), reference=reference)


def messages(analysis, check):
    return " ".join(analysis.findings.loc[analysis.findings["check"] == check, "message"])


def test_a_screen_without_a_map_has_empty_tables_with_headers():
    analysis = analyse(plate().drop(columns=["role", "compound", "dose_um", "cell_line"]))
    assert all(table.empty and len(table.columns) for table in vars(analysis).values())
    assert analyse(plate().iloc[:0], compare="cell_line").fits.empty


def test_compounds_share_the_vehicle_wells_of_their_own_cell_line():
    other_line = plate(2, top=30, cell_line="CaSki", rows="EFG")
    analysis = analyse(plate(), series(0.1, compound="cisplatin", rows="IJK"), other_line)
    fits = analysis.fits
    assert analysis.group_columns == ["cell_line", "compound"]
    assert fits["compound"].tolist() == ["taxol", "cisplatin", "taxol"]
    assert fits["ic50"].tolist() == pytest.approx([2, 0.1, 0.5])
    assert fits["top"].tolist() == pytest.approx([30, 60, 60])
    assert set(zip(fits["n"], fits["dose_unit"], fits["note"], strict=True)) == {(21, "µM", "")}
    assert analysis.findings.empty
    assert pickle.loads(pickle.dumps(analysis)).fits.equals(fits)


def test_vehicle_wells_are_matched_on_columns_that_split_no_curves():
    fits = analyse(
        plate(solvent="DMSO"), vehicle(90, 11, compound="water", solvent="water"), group_by="compound"
    ).fits
    assert (fits["n"][0], fits["ic50"][0]) == (21, pytest.approx(0.5))
    assert "matched on solvent" in fits["note"][0]


def test_untreated_wells_stand_in_only_where_there_is_no_vehicle():
    untreated = vehicle(column=11, role="untreated", compound="")
    assert analyse(plate(), untreated).fits["n"][0] == 21
    fits = analyse(series(), untreated).fits
    assert (fits["n"][0], fits["note"][0]) == (21, "untreated wells stand in for vehicle wells")


def test_plates_are_normalised_to_their_own_vehicle_wells():
    low, high = series(doses=DOSES[:3]), series(doses=DOSES[3:], plate="p2", gain=5)
    analysis = analyse(vehicle(), low, vehicle(plate="p2", gain=5), high)
    fit = analysis.fits.iloc[0]
    assert (fit["ic50"], fit["top"]) == pytest.approx((0.5, 100))
    assert (fit["status"], fit["response_unit"], fit["n_plates"]) == ("ok", "% of vehicle", 2)
    assert "percent of the mean" in describe(analysis, DoseResponseSettings())


@pytest.mark.parametrize("controls", [[], [vehicle(0, plate="p2")]], ids=["none", "dead"])
def test_a_plate_without_usable_vehicle_wells_is_left_out_and_named(controls):
    analysis = analyse(plate(), series(plate="p2", gain=5), *controls)
    assert (analysis.fits["status"][0], analysis.fits["ic50"][0]) == ("loose", pytest.approx(0.5))
    assert analysis.findings.query("check == 'no_vehicle'")["plate"].tolist() == ["p2"]


@pytest.mark.parametrize("experiment", ["", "week1"])
def test_plates_that_differ_in_potency_widen_the_interval(experiment):
    plates = pd.concat([plate(0.25), plate(0.5, plate="p2"), plate(1, plate="p3")])
    analysis = analyse(plates.assign(experiment=experiment))
    fit = analysis.fits.iloc[0]
    assert fit["log_ic50_se"] == pytest.approx(stats.sem(np.log10([0.25, 0.5, 1])), rel=0.15)
    assert fit["df"] == 2
    assert "`experiment`" in messages(analysis, "plates_differ")


def test_plates_with_no_experiment_get_limits_from_their_scatter_where_that_is_wider():
    ic50s = [0.48, 0.5, 0.52]
    plates = pd.concat(plate(ic50, plate=str(ic50)) for ic50 in ic50s)
    analysis = analyse(plates)
    interval = stats.ttest_1samp(np.log10(ic50s), 0).confidence_interval()
    for limits in (["log_ic50_low", "log_ic50_high"], ["log_ec50_low", "log_ec50_high"]):
        assert analysis.fits.loc[0, limits].tolist() == pytest.approx(interval, abs=1e-4)
    assert analysis.fits["df"][0] == 2
    assert "plates' own IC50s" in describe(analysis, DoseResponseSettings())
    assert analyse(plates.assign(experiment="week1")).fits["df"][0] > 50
    assert analyse(plate(), plate(plate="copy")).fits["df"][0] > 30


def test_plates_with_different_doses_are_not_said_to_differ():
    low, high = series(0.4, doses=DOSES[:3]), series(0.8, doses=DOSES[3:], plate="p2")
    analysis = analyse(vehicle(), low, vehicle(plate="p2"), high)
    assert (analysis.fits["status"][0], messages(analysis, "plates_differ")) == ("ok", "")


def test_times_metrics_and_dose_units_get_their_own_curves():
    mass = series(20, compound="VEGF trap", rows="EFG").rename(columns={"dose_um": "dose"})
    parts = [plate(), mass.assign(dose_unit="ng/mL"), plate(2, time=2), plate(3, metric="branch_count")]
    fits = analyse(*parts).fits
    assert fits["dose_unit"].tolist() == ["ng/mL", "µM", "µM"]
    assert fits["ic50"].tolist() == pytest.approx([20, 0.5, 2])
    assert analyse(*parts, times=2).fits["ic50"].tolist() == pytest.approx([2])
    assert analyse(*parts, metrics="cancer_branch_count").fits["ic50"].tolist() == pytest.approx([3])
    assert "names 7" in messages(analyse(*parts, times=7), "times")


@pytest.mark.parametrize(("hours", "is_finding"), [(52.0, False), (54.0, True)])
def test_reads_far_apart_are_a_finding_when_pooled_or_compared(hours, is_finding):
    pooled = analyse(plate(), plate(plate="p2", elapsed_h=hours))
    compared = analyse(plate(), plate(plate="p2", elapsed_h=hours, cell_line="CaSki"), compare="cell_line")
    assert bool(messages(pooled, "elapsed_time")) == bool(messages(compared, "elapsed_time")) == is_finding


def test_a_column_that_varies_within_a_curve_is_named():
    assert "varies within the curve: gel" in analyse(plate(gel=["soft", "soft", "stiff"])).fits["note"][0]


def test_a_maps_column_called_block_is_a_label_like_any_other():
    parts = plate(block="I"), plate(2, block="II", rows="EFG")
    fits = analyse(*parts, group_by="block").fits
    assert (fits["block"].tolist(), fits["ic50"].tolist()) == (["I", "II"], pytest.approx([0.5, 2]))
    assert "varies within the curve: block" in analyse(*parts).fits["note"][0]


def test_a_label_for_each_dose_does_not_split_curves():
    values = plate()
    fits = analyse(values.assign(condition="taxol " + values["dose_um"].astype(str))).fits
    assert (fits["n"].tolist(), fits["ic50"][0]) == ([21], pytest.approx(0.5))


def test_wells_with_two_compounds_stay_out():
    analysis = analyse(
        plate(), wells(11, 0, role="treated", compound="taxol", dose_um=0.2, compound_2="cisplatin")
    )
    assert (analysis.fits["n"][0], analysis.fits["ic50"][0]) == (21, pytest.approx(0.5))
    assert "B11, C11, D11" in messages(analysis, "combination")


def test_lost_wells_are_counted_and_half_a_dose_makes_the_curve_loose():
    values = plate()
    values.loc[values["well"] == "C05", "value"] = np.nan
    fit = analyse(values).fits.iloc[0]
    assert (fit["status"], fit["note"]) == ("ok", "1 well left out (no value): 1 of 3 at dose 0.2")
    values.loc[values["well"] == "B05", "is_bound"] = True
    fit = analyse(values).fits.iloc[0]
    assert (fit["status"], fit["n"]) == ("loose", 19)
    assert "(only a bound): 1 of 3 at dose 0.2" in fit["note"]


def with_outlier():
    values = plate()
    values.loc[values["well"] == "C06", "value"] = 70
    return values


def test_an_outlier_stays_in_and_is_named():
    analysis = analyse(with_outlier())
    assert analysis.fits["n"][0] == 21
    assert analysis.findings.query("check == 'outlier'")["well"].tolist() == ["C06"]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"robust": True}, "outlier of the robust fit"),
        ({"exclude": [{"wells": "c6", "reason": "bubble"}]}, "excluded: bubble"),
    ],
)
def test_an_outlier_can_be_left_out_with_its_reason(settings, reason):
    analysis = analyse(with_outlier(), **settings)
    assert analysis.fits["ic50"][0] == pytest.approx(0.5)
    assert f"({reason}): C06" in analysis.fits["note"][0]
    assert analysis.points.query("left_out != ''")[["well", "left_out"]].values.tolist() == [["C06", reason]]
    assert analysis.findings["well"].tolist() == ["C06"]


def test_an_exclusion_that_matches_nothing_is_a_finding():
    analysis = analyse(plate(), exclude=[{"wells": "C06", "plate": "p9", "reason": "bubble"}])
    assert analysis.fits["n"][0] == 21
    assert "C06 of plate 'p9'" in messages(analysis, "exclusion")


def test_a_held_top_is_in_percent_of_vehicle():
    fit = analyse(plate(), fixed={"top": 100}).fits.iloc[0]
    assert (fit["status"], fit["ic50"]) == ("ok", pytest.approx(0.5))
    assert analyse(plate(), fixed={"top": 100}, normalise="never").fits["status"][0] == "loose"


def test_blanks_are_subtracted_on_request_and_named_otherwise():
    values = pd.concat([plate(), wells(11, 0, role="blank", compound="")])
    values["value"] += 20
    assert "subtract_blank" in messages(analyse(values), "blank")
    assert analyse(values, subtract_blank=True).fits["ic50"][0] == pytest.approx(0.5)


def test_each_culture_loses_its_own_blank():
    parts = []
    for line, rows, background in (("SiHa", "BCD", 5), ("CaSki", "EFG", 30)):
        labels = {"cell_line": line, "rows": rows}
        part = pd.concat([plate(**labels), wells(11, 0, role="blank", compound="", **labels)])
        parts.append(part.assign(value=part["value"] + background))
    assert analyse(*parts, subtract_blank=True).fits["ic50"].tolist() == pytest.approx([0.5, 0.5])


def test_lines_follow_the_curve_inside_their_band():
    lines = analyse(plate()).lines
    np.testing.assert_allclose(lines["response"], 60 / (1 + lines["dose"] / 0.5), atol=1e-4)
    margins = lines["high"] - lines["response"]
    # No tighter than the mean of all wells, and no looser than that of one dose.
    sd = math.sqrt(14 / 17)
    assert margins.between(2.11 * sd / math.sqrt(21), 2.11 * sd / math.sqrt(3)).all()


def experiments(ic50s, **labels):
    return pd.concat(
        plate(ic50, plate=f"p{at}", experiment=f"week{at}", **labels) for at, ic50 in enumerate(ic50s)
    )


def test_experiments_are_the_unit_of_the_interval_and_the_test():
    first, second = [0.2, 0.5, 0.4], [1, 3, 2, 1.5]
    analysis = analyse(
        experiments(first, cell_line="CaSki", rows="EFG"), experiments(second), compare="cell_line"
    )
    fit, test = analysis.fits.iloc[0], analysis.comparisons.iloc[0]
    interval = stats.ttest_1samp(np.log10(first), 0).confidence_interval()
    assert (fit["log_ic50_low"], fit["log_ic50_high"]) == pytest.approx(interval)
    assert fit["ic50"] == pytest.approx(stats.gmean(first))
    assert (10 ** analysis.experiment_fits["log_ic50"]).tolist() == pytest.approx(first + second)
    expected = stats.ttest_ind(np.log10(first), np.log10(second), equal_var=False)
    assert (test["a"], test["b"], test["basis"]) == ("CaSki", "SiHa", "across experiments")
    assert (test["t"], test["df"], test["p"]) == pytest.approx(
        (expected.statistic, expected.df, expected.pvalue)
    )
    limits = np.log10([test["fold_change_low"], test["fold_change_high"]])
    assert limits == pytest.approx(expected.confidence_interval())


def test_an_experiment_without_an_ic50_is_not_passed_over():
    fit = analyse(experiments([2, 3, 200])).fits.iloc[0]
    assert fit["status"] == "loose"
    assert math.isnan(fit["ic50_high"])
    assert "no IC50 in experiment week2 (not_reached)" in fit["note"]


def three_lines():
    lines = {"a": 0.5, "b": 0.6, "c": 2, "d": 500}
    return pd.concat(plate(ic50, cell_line=name, plate=name) for name, ic50 in lines.items())


def test_every_pair_gets_a_test_or_a_reason():
    tests = analyse(three_lines(), compare="cell_line").comparisons.set_index(["a", "b"])
    assert tests.loc[("a", "c"), "fold_change"] == pytest.approx(0.25)
    assert tests.loc[("a", "c"), "basis"] == "within one experiment"
    assert tests.loc[("a", "c"), "p_adjusted"] == pytest.approx(3 * tests["p"].min(), abs=0)
    assert tests.loc[("a", "d"), "note"] == "no test, as d is not_reached"
    assert (len(tests), tests["p_adjusted"].count()) == (6, 3)


def test_only_the_named_pairs_are_tested():
    tests = analyse(three_lines(), compare="cell_line", pairs=[["c", "a"], ["c", "B"]]).comparisons
    assert (tests["fold_change"][0], tests["p_adjusted"][0]) == (pytest.approx(4), tests["p"][0])
    assert "Did you mean 'b'?" in tests["note"][1]
    assert analyse(plate(), compare="cell_line").comparisons.empty


def test_shared_vehicle_wells_narrow_the_difference():
    analysis = analyse(plate(), series(1, compound="cisplatin", rows="EFG"), compare="compound")
    test = analysis.comparisons.iloc[0]
    assert 0.8 < test["difference"] / test["t"] / math.hypot(*analysis.fits["log_ic50_se"]) < 0.97
    assert "shared vehicle wells" in test["note"]


def test_holm_steps_down_and_skips_missing_tests():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])


def test_plate_quality_follows_its_definitions():
    quality = analyse(plate(), wells(11, 5, gain=2, role="positive", compound="", cell_line="")).plate_quality
    assert quality.loc[0, "vehicle_cv_pct"] == pytest.approx(100 / 60)
    assert quality.loc[0, "z_prime"] == pytest.approx(1 - 3 * (2 + 1) / 50)
    assert quality.loc[0, "robust_z_prime"] == pytest.approx(1 - 3 * 1.4826 * (2 + 1) / 50)
    assert quality.loc[0, "ssmd"] == pytest.approx(-50 / math.sqrt(5))
    assert math.isnan(analyse(plate()).plate_quality.loc[0, "z_prime"])


def test_poor_controls_are_findings():
    analysis = analyse(vehicle(3), series(top=3), wells(11, 1, role="positive", compound=""))
    assert "CV is 33%" in messages(analysis, "vehicle_cv")
    assert "overlap" in messages(analysis, "z_prime")


def test_edge_effects_are_judged_among_wells_treated_alike():
    by_column = analyse(vehicle(column=1), series()).plate_quality.iloc[0]
    assert math.isnan(by_column["edge_effect_pct"])
    assert "not assessable" in by_column["note"]
    analysis = analyse(plate(), vehicle(42, column=12))
    assert analysis.plate_quality.loc[0, "edge_effect_pct"] == pytest.approx(-30)
    assert "30% lower" in messages(analysis, "edge_effect")
    by_row = plate(rows="BAC")
    by_row.loc[by_row["well"].str.startswith("A"), "value"] *= 1.25
    assert analyse(by_row).plate_quality.loc[0, "edge_effect_pct"] == pytest.approx(25)


def reference_from(tmp_path, table):
    table.to_csv(tmp_path / "manual.csv", index=False)
    return read_reference(tmp_path / "manual.csv")


def test_agreement_with_manual_measurements(tmp_path):
    values, manual = plate(), plate(1)
    table = pd.DataFrame({"Well": manual["well"].str.lower(), "coverage_pct": manual["value"], "by": "A. N."})
    analysis = analyse(values, reference=reference_from(tmp_path, table))
    line, figures = stats.linregress(manual["value"], values["value"]), analysis.agreement.iloc[0]
    assert (figures["n"], figures["r2"], figures["slope"]) == pytest.approx((21, line.rvalue**2, line.slope))
    assert figures["bias"] == pytest.approx((values["value"] - manual["value"]).mean())
    assert analysis.agreement_points.set_index("well").loc["C06", "residual"] == pytest.approx(20 - 30)
    both = analysis.agreement_fits.iloc[0]
    assert (both["ic50"], both["reference_ic50"], both["fold_change"]) == pytest.approx((0.5, 1, 0.5))
    assert both["p"] < 1e-6


@pytest.mark.parametrize(
    ("columns", "other", "message"),
    [
        ({"well": ["B02"], "coverage_pct": [1]}, {"plate": "p2"}, "which plate"),
        (
            {"well": ["B02"], "coverage_pct": [1]},
            {"channel": "red"},
            "cancer_coverage_pct or red_coverage_pct",
        ),
        ({"well": ["B02"], "area": [1]}, {"time": 2}, "no measured metric"),
        ({"well": ["B02", "b2"], "coverage_pct": [1, 2]}, {"time": 2}, "B02 twice"),
    ],
)
def test_an_ambiguous_reference_is_refused(tmp_path, columns, other, message):
    with pytest.raises(UserError, match=message):
        analyse(plate(), plate(**other), reference=reference_from(tmp_path, pd.DataFrame(columns)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"group_by": ["cellline"]}, "Did you mean 'cell_line'"),
        ({"compare": "dose_um"}, "can't split curves"),
        ({"metrics": ["coverage"]}, "Did you mean 'coverage_pct'"),
        ({"compare": "cell_line", "pairs": ["a", "b"]}, "pairs of different values"),
        ({"exclude": [{"wells": "B3, B4", "reason": "dry"}]}, "is no well"),
        ({"exclude": [{"wells": "B3"}]}, "reason"),
    ],
)
def test_mistaken_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        check_settings(
            parse(DoseResponseSettings, settings), ["cell_line", "dose_um"], {"red": ["coverage_pct"]}
        )
