"""Which files form which stacks: plain names, patterns, and folders of reads or plates."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wellscreen.errors import UserError
from wellscreen.images.read import read_planes
from wellscreen.images.scan import scan


def labels(folder, *keys, **options):
    def value(stack, key):
        return len(stack.planes) if key == "planes" else getattr(stack, key)

    return [tuple(value(stack, key) for key in keys) for stack in scan([folder], **options).stacks]


PLAIN = {
    "gel_z1.tif gel_z2.tif gel_z3.tif": [("gel", None, "", None, 3)],
    "a_z01.tif a_z02.tif b_z01.tif b_z02.tif": [("a", None, "", None, 2), ("b", None, "", None, 2)],
    "one/z1.tif one/z2.tif two/z1.tif": [("one", None, "", None, 2), ("two", None, "", None, 1)],
    "one/im_z1.tif one/im_z2.tif two/im_z1.tif": [
        ("one_im", None, "", None, 2),
        ("two_im", None, "", None, 1),
    ],
    "A1/z1.tif A1/z2.tif B12/z1.tif": [("A01", None, "", None, 2), ("B12", None, "", None, 1)],
    "A1/GFP/z1.tif A1/GFP/z2.tif A1/RFP/z1.tif": [
        ("A01", None, "GFP", None, 2),
        ("A01", None, "RFP", None, 1),
    ],
    "GFP/A1.tif RFP/A1.tif": [("A01", None, "GFP", None, 1), ("A01", None, "RFP", None, 1)],
    "a01.tif c03.tif f01.tif": [(well, None, "", None, 1) for well in ("A01", "C03", "F01")],
    "C01_z1_GFP.tif C01_z2_GFP.tif F02_z1_GFP.tif": [
        ("C01", None, "GFP", None, 2),
        ("F02", None, "GFP", None, 1),
    ],
    "a02_z1.tif c01_z1.tif c01_z2.tif": [("A02", None, "", None, 1), ("C01", None, "", None, 2)],
    "x_B2_f1_t3_ch2.tif x_B2_f2_t3_ch2.tif": [("B02", 1, "ch2", 3, 1), ("B02", 2, "ch2", 3, 1)],
    "B02f1z1.tif B02f1z2.tif": [("B02", 1, "", None, 2)],
    "WellB2_Seq01.tif WellB3_Seq02.tif": [("B02", None, "", None, 1), ("B03", None, "", None, 1)],
    "D6_A01.tif D6_A02.tif": [("A01", None, "", None, 1), ("A02", None, "", None, 1)],
    "D6_D06.tif D6_A02.tif": [("A02", None, "", None, 1), ("D06", None, "", None, 1)],
    "D6_chip1.tif D6_chip2.tif": [("D6_chip1", None, "", None, 1), ("D6_chip2", None, "", None, 1)],
    "A172_gel.tif R2_gel.tif": [("A172_gel", None, "", None, 1), ("R2_gel", None, "", None, 1)],
    "C7_001.tif C7_004.tif": [("C7_001", None, "", None, 1), ("C7_004", None, "", None, 1)],
    "chip_s1.tif chip_s2.tif": [("chip_s1", None, "", None, 1), ("chip_s2", None, "", None, 1)],
    "A1_tumour.tif A1_vessels.tif A2_tumour.tif A2_vessels.tif": [
        (well, None, channel, None, 1) for well in ("A01", "A02") for channel in ("tumour", "vessels")
    ],
    "A1_day10.tif A1_day2.tif": [("A01", None, "", 1, 1), ("A01", None, "", 2, 1)],
    "day1/chip.tif day2/chip.tif": [("chip", None, "", 1, 1), ("chip", None, "", 2, 1)],
    "images/x.tif masks/x.tif": [("images_x", None, "", None, 1), ("masks_x", None, "", None, 1)],
    "x.tif x.tiff": [("x_tif", None, "", None, 1), ("x_tiff", None, "", None, 1)],
    "red.tif green.tif": [("cells", None, "green", None, 1), ("cells", None, "red", None, 1)],
    "Series_z00_ch00.tif Series_z01_ch00.tif": [("Series", None, "ch00", None, 2)],
    "gel_t1_z1.tif gel_t1_z2.tif gel_t2_z1.tif": [
        ("gel_t1", None, "", None, 2),
        ("gel_t2", None, "", None, 1),
    ],
}


@pytest.mark.parametrize("names", PLAIN)
def test_plain_names(names, put, tmp_path):
    for name in names.split():
        put(f"cells/{name}")
    assert labels(tmp_path / "cells", "well", "field", "channel", "time", "planes") == PLAIN[names]
    assert not any(stack.problem or stack.plate for stack in scan([tmp_path / "cells"]).stacks)


@pytest.mark.parametrize("shape", ["{}/{}.tif", "{}/img_{}.tif", "{}_{}.tif"])
def test_bare_numbers_are_not_guessed_at_and_the_offered_pattern_works(shape, put, tmp_path):
    for well in ("A1", "B1"):
        for number in (9, 10, 11):
            put(shape.format(well, number), number)
    found = scan([tmp_path])
    assert len({stack.well for stack in found.stacks}) == 6
    stacks = scan([tmp_path], pattern=found.notes[0].rpartition(" ")[2].removesuffix(".")).stacks
    assert [[plane[0, 0] for plane in read_planes(stack)] for stack in stacks] == [[9, 10, 11]] * 2


def test_files_named_one_by_one_stay_separate(put_gen5, put):
    planes = [put_gen5(f"A1_01_1_1Z{z}_GFP_001.tif") for z in range(2)]
    others = [put("one/C7.tif"), put("two/C7.tif"), put_gen5("B1_01_1_1Z0_GFP_001.tif"), put("gel_z1.tif")]
    stacks = scan(planes + others + others).stacks
    assert [stack.well for stack in stacks] == [
        *(path.stem for path in planes),
        "B01",
        "gel_z1",
        "one_C7",
        "two_C7",
    ]
    assert stacks[0].pixel_size_um == 2


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [
        ("{w}_z{z}_{c}.tif", "{well}_z{plane}_{channel}.tif"),
        ("{w}_z{z:03}_{c}.TIFF", "{well}_z{z:03d}_{channel}.tif"),
        ("my (1)+[x]_{w}-{c}-{z}.tif", "my (1)+[x]_{well}-{channel}-{plane}"),
        ("a_b_{w}_{c}_{z}.tif", "*_{well}_{channel}_{plane}.tif"),
        ("x_{w}_{c}-{z}.tif", "*{well}_{channel}-*{plane}.tif"),
        ("{c}/{w}/{w}.{z}.tif", "{channel}/{well}/{well}.{plane}.tif"),
        ("{w}{c}{z}.tif", r"^(?P<well>[A-H]\d+)(?P<channel>\D+)(?P<z>\d+)\.tif$"),
        ("{c}/{w} {z}.tif", r"(?<channel>[^/]+)/(?<well>\w+) (?<plane>\d+)"),
    ],
)
def test_patterns(shape, pattern, put, tmp_path):
    for well in ("B10", "B2"):
        for z in (9, 10):
            put(shape.format(w=well, z=z, c="far red"), z)
    stray = put("overview.tif")
    found = scan([tmp_path], pattern=pattern)
    assert [(stack.well, stack.channel) for stack in found.stacks] == [("B02", "far red"), ("B10", "far red")]
    assert [plane[0, 0] for plane in read_planes(found.stacks[0])] == [9, 10]
    assert found.left_out == [(str(stray), "doesn't match the pattern")]


def test_a_pattern_names_rows_times_and_plates(put, tmp_path):
    for name in ("x/2d/2-3_1.tif", "x/12h/2-3_1.tif", "y/2d/2-3_1.tif"):
        put(name)
    found = labels(
        tmp_path, "plate", "well", "field", "time", "clock_s", pattern="{plate}/{time}/{row}-{column}_{field}"
    )
    assert found == [
        ("x", "B03", 1, 1, 12 * 3600),
        ("x", "B03", 1, 2, 48 * 3600),
        ("y", "B03", 1, 2, 48 * 3600),
    ]


def test_a_pattern_makes_reads_of_what_looked_like_plates(put_gen5, tmp_path):
    put_gen5("alpha/scan/A1_01_1_1_GFP_001.tif", Plate="Plate 1")
    put_gen5("beta/A1_01_1_1_GFP_001.tif", Plate="Plate 2")
    found = labels(tmp_path, "plate", "well", "time", "pixel_size_um", pattern="{time}/**/*")
    assert found == [(None, "A01", 1, 2), (None, "A01", 2, 2)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{wel}.tif", "unknown part"),
        ("{well.tif", "brace"),
        ("*.tif", "names no part"),
        ("(?P<well>.*", "not a valid"),
        ("{row}.tif", "both"),
        ("{well}_{plane}.tif", "matches no image"),
        ("(?P<plane>.)", "whole number"),
    ],
)
def test_bad_patterns(pattern, message, put, tmp_path):
    put("A1.tif")
    with pytest.raises(UserError, match=message):
        scan([tmp_path], pattern=pattern)


@pytest.mark.parametrize(
    "reads",
    [
        ("read2", "read10"),
        ("Day 0", "Day 3"),
        ("12h", "2d"),
        ("before", "after"),
        ("210908_213838_Plate 1", "210911_080000_Plate 1"),
        ("30-01-2024", "02-02-2024"),
        ("01-30-2024", "02-02-2024"),
        ("30-Jan-2024", "02-Feb-2024"),
        ("day1/GFP", "day2/GFP"),
    ],
)
def test_folders_of_reads(reads, put, tmp_path):
    for value, read in enumerate(reads):
        for z in (0, 1):
            put(f"{read}/A1_01_1_1Z{z}_GFP_001.tif", value)
    stacks = scan([tmp_path]).stacks
    assert [(s.plate, s.time, next(read_planes(s))[0, 0]) for s in stacks] == [(None, 1, 0), (None, 2, 1)]


def test_the_clock_orders_reads_of_one_recorded_plate(put_gen5, tmp_path):
    put_gen5("alpha/A1_01_1_1_GFP_001.tif", Date="11/01/21", Time="12:00:00", Daylight="FALSE")
    put_gen5("beta/A1_01_1_1_GFP_001.tif", Date="10/30/21", Time="12:00:00", Daylight="TRUE")
    first, second = scan([tmp_path]).stacks
    assert "beta" in first.source
    assert (first.time, second.time, second.clock_s - first.clock_s) == (1, 2, 49 * 3600)


def test_reads_saved_as_experiments_of_their_own(put_gen5, tmp_path):
    for day in (1, 3):
        put_gen5(f"day{day}/A1_01_1_1_GFP_001.tif", Experiment=f"{day}.xpt")
    assert labels(tmp_path, "plate", "time", "clock_s") == [(None, 1, 86400), (None, 2, 3 * 86400)]


def test_stray_pictures_leave_a_plate_alone(put_gen5, put, tmp_path):
    for day in (1, 2):
        put_gen5(f"read{day}/A1_01_1_1_GFP_001.tif", Date=f"01/0{day}/21", Time="00:00:00")
    put("read1/A1 GFP edited.tif")
    put("overview.tif")
    first, second, *strays = scan([tmp_path]).stacks
    assert (first.time, second.time, second.clock_s - first.clock_s) == (1, 2, 86400)
    assert [stack.well for stack in strays] == ["A1 edited", "overview"]


def test_folders_that_share_a_read_keep_its_number(put_gen5, tmp_path):
    for name in ("top/A1_01_1_1_GFP_007", "bottom/H1_01_1_1_GFP_007", "later/A1_01_1_1_GFP_008"):
        put_gen5(f"{name}.tif")
    assert labels(tmp_path, "plate", "well", "time") == [(None, "A01", 7), (None, "A01", 8), (None, "H01", 7)]


@pytest.mark.parametrize(
    "names",
    [
        ("siha/A1_01_1_1_GFP_001", "caski/A1_01_1_1_GFP_001"),
        ("plate1/A1_01_1_1_GFP_001", "plate2/B1_01_1_1_GFP_001"),
        ("plate1/day1/A1_01_1_1_GFP_001", "plate2/day2/A1_01_1_1_GFP_002"),
        ("plate1_A01", "plate2_A01"),
        ("VID1_A1_1_00d00h00m", "VID2_A1_2_00d00h00m"),
    ],
)
def test_different_plates_are_never_merged(names, put, tmp_path):
    for name in names:
        put(f"{name}.tif")
    found = scan([tmp_path])
    assert len({stack.plate for stack in found.stacks} - {None}) == 2
    assert "2 different plates" in found.notes[0]


@pytest.mark.parametrize("folders", [("210908_210000", "210909_210000"), ("x", "y"), (".", ".")])
def test_plates_that_only_their_headers_tell_apart(folders, put_gen5, tmp_path):
    put_gen5(f"{folders[0]}/A1_01_1_1_GFP_001.tif", Plate="Plate 1")
    put_gen5(f"{folders[1]}/A1_01_1_1_GFP_002.tif", Plate="Plate 2")
    assert len(set(labels(tmp_path, "plate"))) == 2


def test_clutter_links_and_a_project_inside_the_images(put, tmp_path):
    elsewhere = put("elsewhere/B1.tif").parent
    for name in (
        "A1.tif",
        "._A1.tif",
        ".cache/A2.tif",
        "Thumbs.db",
        "screen/results/wells/A3.tif",
        "notes.txt",
    ):
        put(f"images/{name}")
    images = tmp_path / "images"
    (images / "screen/.wellscreen").mkdir()
    (images / "linked").symlink_to(elsewhere)
    (images / "again").symlink_to(elsewhere)
    (images / "up").symlink_to(tmp_path)
    (elsewhere / "back").symlink_to(images)
    (images / "C1.tif").symlink_to(images / "A1.tif")
    (images / "D1.tif").symlink_to(images / "gone.tif")
    (images / "E1.tif").symlink_to(images / "E1.tif")
    os.mkfifo(images / "F1.tif")
    found = scan([images])
    assert [(stack.well, bool(stack.problem)) for stack in found.stacks] == [
        *((well, False) for well in ("A01", "B01", "C01")),
        *((well, True) for well in ("D01", "E01")),
    ]
    assert [Path(path).name for path, _ in found.left_out] == ["notes.txt"]


def test_paths_stay_as_given(put, tmp_path, monkeypatch):
    put("it's {é}/A1.tif")
    put("B1.tif")
    monkeypatch.chdir(tmp_path)
    assert labels(Path(), "source") == [("it's {é}/A1.tif",), ("B1.tif",)]
    assert scan("B1.tif") == scan([Path("B1.tif")])
    with pytest.raises(UserError, match="nowhere"):
        scan([Path("nowhere")])


def scan_names(names):
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).touch()
        return scan([Path(folder)])


@settings(max_examples=60)
@given(
    shape=st.sampled_from(
        [
            "{r}{c}_02_1_{f}Z{z}_{word}_{t:03}.tif",
            "{r}{c}_{f}Z{z}_{word}_1_{t:03}_.tif",
            "TimePoint_{t}/ZStep_{z}/{word}_{r}{c:02}_s{f}_w1.TIF",
            "r{n:02}c{c:02}f{f:02}p{z:02}-ch1sk{t}fk1fl1.tiff",
            "{word}_{r}{c:02}_T{t:04}F{f:03}L01A01Z{z:02}C01.tif",
            "{word}_R_p{t:02}_z{z:02}_0_{r}{c:02}f{f:02}d0.TIF",
            "{r} - {c}(fld {f} wv {word} z {z} time {t} - 10ms).tif",
        ]
    ),
    word=st.sampled_from(["GFP", "D6_auto", "Read 1_GFP 469,525", "A172_B02", "x_1_2"]),
    n=st.integers(1, 16),
    c=st.integers(1, 24),
    f=st.integers(1, 120),
    t=st.integers(1, 120),
    planes=st.integers(1, 12),
)
def test_an_instruments_name_gives_back_what_was_put_in(shape, word, n, c, f, t, planes):
    row = chr(ord("A") + n - 1)
    names = [shape.format(r=row, n=n, c=c, f=f, t=t, z=z + 1, word=word) for z in range(planes)]
    (stack,) = scan_names(names).stacks
    assert (stack.well, stack.field, stack.time) == (f"{row}{c:02}", f, t)
    assert all(plane.path.endswith(name) for plane, name in zip(stack.planes, names, strict=True))


WORDS = [
    "A1",
    "b02",
    "Z99",
    "z1",
    "z2",
    "_",
    "_",
    "/",
    " ",
    "day1",
    "GFP",
    "t1",
    "s2",
    "01",
    "plate2",
    "é",
    "²",
    "(",
]


@settings(max_examples=200)
@given(st.sets(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map("".join), min_size=1, max_size=6))
def test_every_file_is_in_exactly_one_stack_and_stacks_differ(stems):
    names = {os.path.normpath(f"{stem.strip('/') or 'x'}.tif") for stem in stems}
    stacks = scan_names(names).stacks
    paths = [plane.path for stack in stacks for plane in stack.planes]
    assert len(paths) == len(set(paths)) == len(names)
    assert len({(s.plate, s.well.lower(), s.field, s.channel, s.time) for s in stacks}) == len(stacks)
    assert all(stack.well and "/" not in stack.well for stack in stacks)
