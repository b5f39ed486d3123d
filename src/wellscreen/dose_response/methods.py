"""The statistics' part of the methods paragraph."""

from collections.abc import Iterator
from dataclasses import asdict

from wellscreen.dose_response.results import ACROSS, FROM_PLATES, PERCENT_OF_VEHICLE, WITHIN, Analysis
from wellscreen.dose_response.settings import DoseResponseSettings


def describe(analysis: Analysis, settings: DoseResponseSettings) -> str:
    """Sentences on what was really done. Empty where there is nothing to say."""
    sentences = []
    if not analysis.fits.empty:
        sentences += [*_wells(analysis, settings), *_fits(analysis, settings), *_tests(analysis, settings)]
    if not analysis.agreement.empty:
        sentences.append(
            "Agreement with manual measurements of the same wells is given as the squared Pearson "
            "correlation, and as the mean difference with its 95% limits of agreement."
        )
    return " ".join(sentences)


def _wells(analysis: Analysis, settings: DoseResponseSettings) -> Iterator[str]:
    checks, is_normalised = (
        set(analysis.findings["check"]),
        analysis.fits["response_unit"] == PERCENT_OF_VEHICLE,
    )
    if "excluded" in checks:
        yield "Some wells were excluded, for the reasons listed with the quality findings."
    if "combination" in checks:
        yield "Wells with two compounds were left out of the curves."
    if settings.subtract_blank:
        yield "The mean of each plate's blank wells was subtracted."
    if is_normalised.any():
        yield (
            f"{'Values' if is_normalised.all() else 'In curves that span plates, values'} were expressed as "
            "percent of the mean of their own plate's vehicle wells, and the error of that mean was carried "
            "into the intervals."
        )


def _fits(analysis: Analysis, settings: DoseResponseSettings) -> Iterator[str]:
    held = [f"{name} at {value:g}" for name, value in asdict(settings.fixed).items() if value is not None]
    holding = f", holding {' and '.join(held)}" if held else ""
    yield (
        "Four-parameter logistic curves were fitted by least squares (lmfit) to one value for each well, "
        f"with vehicle wells at dose 0{holding}."
    )
    if settings.robust:
        yield "Outliers from a robust (Cauchy) fit were found at a false discovery rate of 1% and left out."
    yield (
        "The IC50 is the dose at which the fitted response is half of the fitted untreated response, with a "
        "95% profile-likelihood interval."
    )
    if any(FROM_PLATES in note for note in analysis.fits["note"]):
        yield "Where a t interval from the scatter of the plates' own IC50s was wider, it took its place."
    if (analysis.fits["n_experiments"] > 1).any():
        yield (
            "Where a curve was repeated in independent experiments, each was fitted by itself, and the IC50 "
            "is their geometric mean with a 95% t interval."
        )


def _tests(analysis: Analysis, settings: DoseResponseSettings) -> Iterator[str]:
    bases = set(analysis.comparisons["basis"])
    if ACROSS in bases:
        yield (
            f"Groups ({settings.compare}) with independent experiments were compared by Welch's t-test on "
            "the experiments' log IC50s."
        )
    if WITHIN in bases:
        yield (
            f"Groups ({settings.compare}) without independent experiments were compared by Welch's t-test "
            "on the fitted log IC50s and their standard errors, which leaves out day-to-day scatter."
        )
    if bases & {ACROSS, WITHIN}:
        yield "Two-sided p-values were adjusted by Holm's method within each channel, metric and time."
