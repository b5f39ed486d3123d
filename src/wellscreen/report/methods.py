"""The methods paragraph, from the settings that were really used."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from wellscreen.dose_response.methods import describe
from wellscreen.dose_response.results import Analysis
from wellscreen.invasion.metrics import DEPTH_PERCENTILE
from wellscreen.report.inputs import Methods
from wellscreen.report.labels import listed, number
from wellscreen.schema import keyed_fields
from wellscreen.versions import versions

_FOR_TABLES = ("wellscreen", "Python", "numpy", "scipy", "lmfit", "pandas")


def methods_paragraph(methods: Methods, analysis: Analysis | None) -> str:
    found = {name: version for name, version in versions().items() if methods.channels or name in _FOR_TABLES}
    subject = "Images were" if methods.channels else f"The table {methods.source or 'given'} was"
    sentences = [f"{subject} analysed with wellscreen {found.pop('wellscreen')}.", *_scales(methods)]
    for section, sentence in _SENTENCES.items():
        channels = [
            f"{name} ({use.name})" if use.name and use.name != name else name
            for name, use in methods.channels.items()
            if section in use.measure
        ]
        where = f" in the {listed(channels)} channel{'s' * (len(channels) > 1)}" if channels else ""
        variants = _by_plates(methods, section, lambda settings: sentence(settings, where))  # noqa: B023
        sentences += [
            f"{plates}{words[0].lower()}{words[1:]}" if plates else words for plates, words in variants
        ]
    if analysis is not None and "dose_response" in methods.settings:
        sentences.append(describe(analysis, methods.settings["dose_response"]))
    sentences.append(f"Software: {', '.join(f'{name} {version}' for name, version in found.items())}.")
    return " ".join(filter(None, sentences))


def setting_rows(methods: Methods) -> Iterator[tuple[str, str]]:
    """Every setting's dotted key and value."""
    for section in methods.settings:
        for plates, pairs in _by_plates(methods, section, lambda settings: tuple(_flat(settings))):
            yield from ((f"{section}.{key}", f"{plates}{value}") for key, value in pairs)


def _flat(settings: Any) -> Iterator[tuple[str, str]]:
    for key, field in keyed_fields(settings).items():
        value = getattr(settings, field.name)
        yield key, Path(value).name if value and field.metadata.get("names_file") else _shown(value)


def _shown(value: Any) -> str:
    if is_dataclass(value):
        return "{" + ", ".join(f"{key}: {shown}" for key, shown in _flat(value)) + "}"
    if value is None or value == ():
        return "not set"
    return f"[{', '.join(map(_shown, value))}]" if isinstance(value, tuple) else str(value)


def _by_plates(methods: Methods, section: str, word: Callable[[Any], Any]) -> list[tuple[str, Any]]:
    """Each distinct wording of a section, after the plates that it holds for where they differ."""
    plates: dict[Any, list[str]] = {}
    for plate, sections in methods.plate_settings.items():
        if section in sections:
            plates.setdefault(word(sections[section]), []).append(plate)
    if len(plates) > 1:
        return [(f"On {listed(names)}: ", words) for words, names in plates.items()]
    return [("", word(methods.settings[section]))] if section in methods.settings else []


def _scales(methods: Methods) -> Iterator[str]:
    plates: dict[str, list[str]] = {}
    for plate, scale in methods.plates.items():
        parts = [
            f"{name} {listed(dict.fromkeys(number(size, 4) for size in sizes))} µm"
            for name, sizes in (("pixel size was", scale.pixel_sizes_um), ("Z step was", scale.z_steps_um))
            if sizes
        ]
        if parts:
            plates.setdefault(" and the ".join(parts), []).append(plate)
    for words, names in plates.items():
        yield f"On {listed(names)} the {words}." if len(plates) > 1 else f"The {words}."


def _network(settings: Any, shipped: str) -> str:
    return (
        f"the network {Path(settings.model).name}"
        if settings.model
        else f"{shipped} trained on simulated images"
    )


def _projection(settings: Any, _: str) -> str:
    if settings.method == "focus":
        return "Stacks were projected by taking each place from the planes where it was sharpest."
    statistic = {"min": "minimum", "max": "maximum"}.get(settings.method, settings.method)
    return f"Stacks were projected by the {statistic} of each pixel."


def _coverage(settings: Any, where: str) -> str:
    rule = "cutting each cell at half of its height above the local background"
    if settings.method == "gmm":
        rule = f"one threshold from a mixture of two Gaussians (λ = {settings.lambda_:g})"
    return f"Coverage{where} was the share of the analysed area that cells covered, found by {rule}."


def _invasion(settings: Any, where: str) -> str:
    threshold = (
        "50 µm or one Z step, whichever was more"
        if settings.threshold_um is None
        else f"{settings.threshold_um:g} µm"
    )
    read = "the first read" if settings.surface == "first_read" else "each read"
    return (
        f"Invasion depth{where} was the {DEPTH_PERCENTILE}th percentile of the depths at which cells (about "
        f"{settings.cell_diameter_um:g} µm across) were in focus, below a surface fitted to the cells of "
        f"{read}. A cell had invaded when deeper than {threshold}. Planes with cells in focus were "
        f"recognised by {_network(settings, 'a network')}."
    )


def _vessels(settings: Any, where: str) -> str:
    how = _network(settings, "a U-Net") if settings.method == "unet" else "Sato's filter"
    return (
        f"Vessels{where} were segmented by {how}, for a typical diameter of {settings.diameter_um:g} µm, and "
        f"traced in {settings.dimensions}D. Twigs under {settings.min_twig_um:g} µm and pieces under "
        f"{settings.min_piece_diameters:g} diameters{', or without a junction,' * settings.drop_unbranched} "
        "were dropped, and branches were the bars of the network's persistence barcode."
    )


def _speckle(settings: Any, where: str) -> str:
    window = "" if settings.contrast == "temporal" else f" in a window of {settings.window} pixels"
    how = _network(settings, "a U-Net") if settings.method == "unet" else f"the {settings.method} method"
    return f"Perfused vessels{where} were found by {how}, from {settings.contrast} speckle contrast{window}."


_SENTENCES: Mapping[str, Callable[[Any, str], str]] = {
    "projection": _projection,
    "coverage": _coverage,
    "invasion": _invasion,
    "vessels": _vessels,
    "speckle": _speckle,
}
