import pytest

from wellscreen.dose_response.settings import DoseResponseSettings, FixedParameters
from wellscreen.dose_response.table import fit_table
from wellscreen.simulate.curves import DOSES_UM, TRUE_LOG_IC50, null_trials


@pytest.mark.parametrize(
    ("design", "settings"),
    [
        ({}, {}),
        ({"plates": [DOSES_UM[:4], (0, *DOSES_UM[4:])]}, {}),
        ({"experiments": 3, "experiment_sd": 0.1}, {}),
        ({}, {"normalise": "always", "fixed": FixedParameters(top=100)}),
    ],
    ids=["one plate", "doses split over plates", "experiments that differ", "top held"],
)
def test_intervals_cover_and_true_nulls_are_rejected_at_their_nominal_rates(design, settings):
    analysis = fit_table(
        null_trials(600, seed=0, **design),
        dose="dose",
        response="response",
        group_by=["trial"],
        compare="cell_line",
        settings=DoseResponseSettings(**settings),
    )
    fits = analysis.fits
    assert (
        0.93
        <= ((fits["log_ic50_low"] < TRUE_LOG_IC50) & (fits["log_ic50_high"] > TRUE_LOG_IC50)).mean()
        <= 0.97
    )
    assert 0.03 <= (analysis.comparisons["p"] < 0.05).mean() <= 0.07


def test_intervals_cover_where_plates_differ_and_have_no_experiment():
    table = null_trials(200, seed=0, experiments=3, experiment_sd=0.1)
    table["plate"] = table.pop("experiment")
    fits = fit_table(table, dose="dose", response="response", group_by=["trial", "cell_line"]).fits
    assert ((fits["log_ic50_low"] < TRUE_LOG_IC50) & (fits["log_ic50_high"] > TRUE_LOG_IC50)).mean() >= 0.93
