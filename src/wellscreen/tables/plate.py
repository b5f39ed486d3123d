"""One plate's readings as rows: each field's values, each well's pooled values, and the findings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product, starmap
from typing import Any, NamedTuple

from wellscreen.coverage.plate import share_outline
from wellscreen.dose_response.settings import CULTURE_COLUMNS
from wellscreen.measure.analyses import metrics_of
from wellscreen.plates.wells import is_well
from wellscreen.readings import UNREADABLE, Finding, Metric, Reading
from wellscreen.vessels.metrics import BARCODE_DISTANCE
from wellscreen.vessels.plate import barcode_distances

# A finding after its well, time and channel. A time of None or a channel of "" stands for all of them.
PlacedFinding = tuple[str, int | None, str, Finding]


class Place(NamedTuple):
    well: str
    time: int
    channel: str


class Value(NamedTuple):
    well: str
    # None for a well's pooled value.
    field: int | None
    time: int
    channel: str
    metric: str
    value: float | None
    unit: str
    is_bound: bool


@dataclass
class MeasuredPlate:
    name: str
    wells: Sequence[str]
    # One entry for each read.
    elapsed_h: Sequence[float | None]
    # The field numbers that each channel has anywhere on the plate.
    fields: Mapping[str, Sequence[int]]
    # By step, place and field number.
    readings: Mapping[str, Mapping[Place, Mapping[int, Reading]]]
    # The plate map's rows by well, and the columns that hold for the whole plate.
    layout: Mapping[str, Mapping[str, Any]] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    # Why a channel that other plates have is not on this one.
    absent: Mapping[str, str] = field(default_factory=dict)


@dataclass
class PlateRows:
    of_fields: list[Value] = field(default_factory=list)
    of_wells: list[Value] = field(default_factory=list)
    findings: list[PlacedFinding] = field(default_factory=list)
    # By table: the place, the field and that field's columns.
    details: dict[str, list[tuple[Place, int, dict[str, list[Any]]]]] = field(
        default_factory=lambda: defaultdict(list)
    )


def plate_rows(plate: MeasuredPlate, channels: Mapping[str, Sequence[str]]) -> PlateRows:
    """`channels` gives the analyses of each channel."""
    rows = PlateRows()
    _void_unreadable_reads(plate)
    _void_blank_frames(plate)
    _share_outlines(plate)
    _mark_late_surfaces(plate)
    rows.findings += _own_findings(plate)
    rows.findings += _map_findings(plate)
    rows.findings += [
        ("", None, name, Finding("no_channel", "warning", why)) for name, why in plate.absent.items()
    ]
    distances = _barcode_distances(plate)
    for place in _places(plate, channels):
        rows.findings += _gaps(plate, place, channels[place.channel][0])
        for analysis in channels[place.channel]:
            fields = plate.readings.get(analysis, {}).get(place, {})
            _add_values(rows, place, fields, metrics_of(analysis), plate.fields[place.channel])
            if analysis == "vessels" and plate.layout:
                value = _value(place, None, BARCODE_DISTANCE, distances.get(place), [])
                rows.of_wells.append(value)
                rows.of_fields.append(value._replace(field=next(iter(fields)) if len(fields) == 1 else None))
    return rows


def _places(plate: MeasuredPlate, channels: Mapping[str, Sequence[str]]) -> Iterator[Place]:
    """What was imaged, and what a well lacks that the plate's others have. Other samples needn't be alike."""
    imaged = {place for readings in plate.readings.values() for place in readings}
    expected = {place[1:] for place in imaged if is_well(place.well)}
    reads = range(1, len(plate.elapsed_h) + 1)
    for place in starmap(Place, product(plate.wells, reads, filter(channels.get, channels))):
        if place in imaged or (place[1:] in expected and is_well(place.well)):
            yield place


def _each_reading(plate: MeasuredPlate) -> Iterator[tuple[Place, int, Reading]]:
    for readings in plate.readings.values():
        for place, fields in readings.items():
            yield from ((place, number, reading) for number, reading in fields.items())


def _void_unreadable_reads(plate: MeasuredPlate) -> None:
    """A well's channels and fields lean on each other, so one bad file voids all of that read of it."""
    failed = {
        place[:2]
        for place, _, reading in _each_reading(plate)
        if any(finding.check == UNREADABLE for finding in reading.findings)
    }
    for place, _, reading in _each_reading(plate):
        if place[:2] in failed:
            reading.metrics, reading.tables, reading.carry, reading.lower_bounds = {}, {}, {}, []
            reading.findings = [finding for finding in reading.findings if finding.check == UNREADABLE]


def _void_blank_frames(plate: MeasuredPlate) -> None:
    """A frame with no light shows no vessels either, and must not pass for a fully inhibited well."""
    blank = {
        (place, number)
        for place, number, reading in _each_reading(plate)
        if any((finding.check, finding.level) == ("blank_frame", "failed") for finding in reading.findings)
    }
    for place, number, reading in _each_reading(plate):
        if (place, number) in blank:
            reading.metrics, reading.tables = {}, {}


def _share_outlines(plate: MeasuredPlate) -> None:
    by_field = defaultdict(list)
    for place, fields in plate.readings.get("coverage", {}).items():
        for number, reading in fields.items():
            if reading.metrics and is_well(place.well):
                by_field[number].append(reading)
    for readings in by_field.values():
        share_outline(readings)


def _mark_late_surfaces(plate: MeasuredPlate) -> None:
    """Depth is measured from the first read's surface. Without that read, early sinking goes unseen."""
    readings = plate.readings.get("invasion", {})
    first_read = {place.channel: place.time for place in sorted(readings, key=lambda place: -place.time)}
    for place, fields in readings.items():
        first = readings.get(place._replace(time=first_read[place.channel]), {})
        for number, reading in fields.items():
            if reading.carry and not first.get(number, Reading()).carry:
                reading.lower_bounds = ["invasion_depth_um", "median_depth_um", "invaded_fraction"]
                message = "The first read gave no surface, so a later one is used and depths may be greater."
                reading.findings.append(Finding("late_surface", "warning", message))


def _own_findings(plate: MeasuredPlate) -> Iterator[PlacedFinding]:
    for place, number, reading in _each_reading(plate):
        where = f"Field {number}: " if len(plate.fields[place.channel]) > 1 else ""
        for finding in reading.findings:
            yield (*place, Finding(finding.check, finding.level, where + finding.message))


def _map_findings(plate: MeasuredPlate) -> Iterator[PlacedFinding]:
    if plate.layout is None:
        return
    for well in set(plate.layout) - set(plate.wells):
        message = "The well is in the plate map but has no images."
        yield well, None, "", Finding("not_imaged", "warning", message)
    for well in set(plate.wells) - set(plate.layout):
        message = "The well has images but is not in the plate map, so it is in no curve."
        yield well, None, "", Finding("not_mapped", "warning", message)


def _gaps(plate: MeasuredPlate, place: Place, analysis: str) -> Iterator[PlacedFinding]:
    fields = plate.readings.get(analysis, {}).get(place)
    if not fields:
        message = "Other wells were imaged in this channel at this read, and this one was not."
        yield (*place, Finding("missing_images", "failed", message))
    elif missing := [str(number) for number in plate.fields[place.channel] if number not in fields]:
        message = f"The well lacks field {', '.join(missing)}, which others have, so its totals are empty."
        yield (*place, Finding("missing_field", "warning", message))


def _value(
    place: Place, number: int | None, metric: Metric, value: float | None, sources: list[Reading]
) -> Value:
    is_bound = value is not None and any(metric.name in reading.lower_bounds for reading in sources)
    return Value(place.well, number, place.time, place.channel, metric.name, value, metric.unit, is_bound)


def _add_values(
    rows: PlateRows,
    place: Place,
    fields: Mapping[int, Reading],
    metrics: Sequence[Metric],
    expected: Sequence[int],
) -> None:
    for number, reading in sorted(fields.items()):
        rows.of_fields += [_value(place, number, m, reading.metrics.get(m.name), [reading]) for m in metrics]
        for table, columns in reading.tables.items():
            rows.details[table].append((place, number, columns))
    # An empty reading stands for a missing field, and empties the totals.
    readings = [fields.get(number) or Reading() for number in expected]
    for metric in metrics:
        value = (
            metric.pool(metric.name, readings) if len(readings) > 1 else readings[0].metrics.get(metric.name)
        )
        rows.of_wells.append(_value(place, None, metric, value, readings))


def _barcode_distances(plate: MeasuredPlate) -> dict[Place, float | None]:
    """Each well against the vehicle wells of its own read, channel and culture."""
    layout = plate.layout or {}
    groups: dict[tuple[Any, ...], dict[str, list[Reading]]] = defaultdict(dict)
    for place, fields in plate.readings.get("vessels", {}).items():
        if place.well in layout:
            culture = tuple(layout[place.well].get(column) for column in CULTURE_COLUMNS)
            readings = [fields.get(number) or Reading() for number in plate.fields[place.channel]]
            groups[place.time, place.channel, culture][place.well] = readings
    distances = {}
    for (time, channel, _), wells in groups.items():
        vehicle, untreated = (
            [w for w in wells if layout[w]["role"] == role] for role in ("vehicle", "untreated")
        )
        for well, distance in barcode_distances(wells, vehicle or untreated).items():
            distances[Place(well, time, channel)] = distance
    return distances
