"""The tables that the statistics hand to the report. Empty text is "", and an unknown number is NaN."""

from dataclasses import dataclass

import pandas as pd

ACROSS, WITHIN = "across experiments", "within one experiment"
PERCENT_OF_VEHICLE = "% of vehicle"
FROM_PLATES = "limits from the scatter between plates (if they were run together, give them one `experiment`)"
READOUT = ["time", "channel", "metric"]
FIT_COLUMNS = [
    *["n", "status", "note", "top", "bottom", "hill", "log_ec50", "log_ic50", "log_ic50_se", "log_ic50_low"],
    *["log_ic50_high", "ic50", "dose_unit", "ic50_low", "ic50_high", "ic50_beyond", "log_ec50_se"],
    *["log_ec50_low", "log_ec50_high", "ec50", "ec50_low", "ec50_high", "max_effect_pct", "auc", "r2", "rss"],
    *["df", "p_flat", "lowest_dose", "highest_dose", "response_unit", "n_plates", "n_experiments"],
    *["elapsed_h", "curve_id"],
]
TEST_COLUMNS = ["difference", "t", "df", "p", "fold_change", "fold_change_low", "fold_change_high", "basis"]
COMPARISON_COLUMNS = ["a", "b", *TEST_COLUMNS[:4], "p_adjusted", *TEST_COLUMNS[4:], "note"]
EXPERIMENT_COLUMNS = ["experiment", "n", "status", "note", "log_ic50", "log_ic50_low", "log_ic50_high"]
POINT_COLUMNS = ["curve_id", "plate", "well", "experiment", "dose", "value", "response", "left_out"]
LINE_COLUMNS = ["curve_id", "dose", "response", "low", "high"]
FINDING_COLUMNS = ["plate", "well", "time", "channel", "check", "level", "message"]
QUALITY_COLUMNS = [
    *["n_vehicle", "n_positive", "vehicle_mean", "vehicle_cv_pct", "z_prime", "robust_z_prime", "ssmd"],
    *["edge_effect_pct", "note"],
]
AGREEMENT_COLUMNS = ["unit", "n", "r2", "slope", "intercept", "bias", "bias_low", "bias_high", "rmse"]
AGREEMENT_POINT_COLUMNS = ["plate", "well", *READOUT, "unit", "value", "reference", "residual"]
AGREEMENT_FIT_COLUMNS = [
    *["status", "ic50", "ic50_low", "ic50_high", "reference_status", "reference_ic50", "reference_ic50_low"],
    *["reference_ic50_high", "dose_unit", *TEST_COLUMNS, "note"],
]
FURTHER_TABLES = ("experiment_fits", "plate_quality", "agreement", "agreement_points", "agreement_fits")


@dataclass(frozen=True)
class Analysis:
    """Every table has its columns even when it has no rows."""

    # The groups, READOUT and FIT_COLUMNS. `ic50_beyond` is ">" the highest dose, "<" the lowest, or "".
    fits: pd.DataFrame
    # The other groups, READOUT and COMPARISON_COLUMNS. Without a test, `note` gives the reason.
    comparisons: pd.DataFrame
    # The groups, READOUT, EXPERIMENT_COLUMNS and `curve_id`: each experiment of a pooled curve by itself.
    experiment_fits: pd.DataFrame
    # Each curve's wells. `value` is as measured and `response` as fitted; `left_out` is a reason or "".
    points: pd.DataFrame
    # Each curve's line and 95% band. A row at dose 0 gives the untreated level.
    lines: pd.DataFrame
    findings: pd.DataFrame
    # `plate`, the groups other than the compound, READOUT and QUALITY_COLUMNS.
    plate_quality: pd.DataFrame
    # READOUT and AGREEMENT_COLUMNS. `bias` is the mean residual, between its 95% limits of agreement.
    agreement: pd.DataFrame
    agreement_points: pd.DataFrame
    # The groups, READOUT and AGREEMENT_FIT_COLUMNS: both sets of IC50s, from the same wells.
    agreement_fits: pd.DataFrame

    @property
    def group_columns(self) -> list[str]:
        columns = list(self.fits.columns)
        return columns[: columns.index("time")]

    def tables(self) -> dict[str, pd.DataFrame]:
        """What is worth saving, by name: the fits, the comparisons, and the others that have rows."""
        others = {name: table for name in FURTHER_TABLES if len(table := getattr(self, name))}
        return {"fits": self.fits, "comparisons": self.comparisons, **others}
