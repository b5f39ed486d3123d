"""Each instrument's traps, in exports built from its conventions."""

import csv
from pathlib import Path

import pytest
from support import wellscreen

from wellscreen.images.scan import scan


def test_gen5_copies_are_left_out_beside_their_planes(put_gen5, tmp_path):
    for z in range(11):
        put_gen5(f"A1_01_1_1Z{z}_GFP_001.tif", FocalHeightMicrons=f"{100 + z * 2},5")
    copies = ["A1_-1_1_1_ZProj[Read 1_GFP 469,525]_001.tif", "A1_-2_1_1Z0_Stitched[GFP 469,525]_001.tif"]
    for name in [*copies, "A2_-1_1_1_ZProj[GFP]_001.tif", "A2_-2_1_1_Stitched[ZProj[GFP]]_001.tif"]:
        put_gen5(name, ZStackTotal=11)
    found = scan([tmp_path])
    stack, projection = found.stacks
    assert (len(stack.planes), stack.z_step_um, stack.bottom_um) == (11, 2, 100.5)
    assert (projection.channel, projection.warning) == ("GFP", None)
    assert [Path(path).name for path, _ in found.left_out] == [
        *copies,
        "A2_-2_1_1_Stitched[ZProj[GFP]]_001.tif",
    ]


def test_gen5_filter_used_twice_gives_two_channels(put_gen5, tmp_path):
    for name in ("A1_01_1_1_GFP_001.tif", "A1_02_1_1_GFP_001.tif", "A1_02_2_1_RFP_001.tif"):
        put_gen5(name)
    assert [stack.channel for stack in scan([tmp_path]).stacks] == ["GFP 01_1", "GFP 02_1", "RFP"]


def test_harmony_stack_takes_its_scale_from_the_index(put, tmp_path):
    records = ""
    for plane in (1, 2, 3):
        name = f"r02c03f01p0{plane}-ch01t01.tiff"
        put(f"images/r02c03/{name}", resolution=(1550, 1550), resolutionunit="CENTIMETER")
        records += (
            f"<Image><URL>r02c03/{name}</URL><ChannelID>1</ChannelID><ChannelName>GFP</ChannelName>"
            f"<ImageResolutionX>1.2E-06</ImageResolutionX><PositionZ>{plane * 25}E-06</PositionZ></Image>"
        )
    assert scan([tmp_path]).stacks[0].pixel_size_um is None
    (tmp_path / "images/Index.xml").write_text(f"<Data><Images>{records}</Images></Data>")
    (tmp_path / f"images/r02c03/{name}").unlink()
    (stack,) = scan([tmp_path]).stacks
    assert (stack.well, stack.channel, stack.pixel_size_um, stack.z_step_um) == (
        "B03",
        "GFP",
        pytest.approx(1.2),
        25,
    )
    assert "2 of the 3" in stack.warning
    (tmp_path / "images/Index.xml").write_text("<Data><Ima")
    (stack,) = scan([tmp_path]).stacks
    assert (stack.problem, stack.pixel_size_um) == (None, None)
    assert "Index.xml" in stack.warning


def test_incell_stack_takes_its_scale_from_the_xdce(put, tmp_path):
    names = [put(f"B - 03(fld 1 wv UV - DAPI z {z}).tif").name for z in (1, 2)]
    images = "".join(f'<Image filename="{name}"><Identifier wave_index="0"/></Image>' for name in names)
    (tmp_path / "plate.xdce").write_text(
        '<ImageStack><ObjectiveCalibration pixel_width="0.65" pixel_height="0.65" unit="µm"/>'
        f'<Wavelength index="0" z_step="4"/><Images>{images}</Images></ImageStack>',
        encoding="utf-8",
    )
    (stack,) = scan([tmp_path]).stacks
    assert (stack.well, len(stack.planes), stack.pixel_size_um, stack.z_step_um) == ("B03", 2, 0.65, 4)
    (tmp_path / "second run.xdce").write_text(
        '<ImageStack><ObjectiveCalibration pixel_width="3"/></ImageStack>'
    )
    assert scan([tmp_path]).stacks[0].pixel_size_um == 0.65


@pytest.mark.parametrize("shape", ["{}/VID1_B2_1_{}.tif", "VID1_{}_B2_1_{}.tif"])
def test_incucyte_channels_come_from_folder_or_prefix(shape, put, tmp_path):
    for channel in ("green", "phase"):
        for time in ("2018y12m31d_23h30m", "2019y01m01d_01h00m"):
            put(shape.format(channel, time))
    stacks = scan([tmp_path]).stacks
    assert [(stack.plate, stack.channel) for stack in stacks] == [(None, "green")] * 2 + [(None, "phase")] * 2
    assert stacks[1].clock_s - stacks[0].clock_s == 90 * 60


def test_imagexpress_padding_in_time_is_left_out(put, tmp_path):
    for time, clock in ((1, "10:00:00"), (2, "10:00:00"), (10, "12:00:00")):
        xml = f'<MetaData><prop id="acquisition-time-local" value="20240709 {clock}.000"/></MetaData>'
        put(f"TimePoint_{time}/p_B02_w1.TIF", description=xml)
    first, last = scan([tmp_path]).stacks
    assert (first.time, last.time, last.clock_s - first.clock_s) == (1, 10, 7200)


def test_evos_prefers_raw_fields(put, tmp_path):
    for kind in ("R_p00_z00", "R_p00_z01", "R_p00", "D_p00_z00", "TR_p00"):
        put(f"scan_Plate_{kind}_0_A01f00d0.TIF")
    found = scan([tmp_path])
    assert ([len(stack.planes) for stack in found.stacks], len(found.left_out)) == ([2], 3)


def test_the_command_lists_stacks_and_says_what_it_left_out(put_gen5, put, tmp_path):
    lowest, _ = (put_gen5(f"A1_01_1_1Z{z}_GFP_001.tif", ZStackStepSizeMicrons=50) for z in (0, 1))
    put("notes.txt")
    (tmp_path / "chip.tif").touch()
    done = wellscreen("scan", tmp_path)
    assert list(csv.reader(done.stdout.splitlines())) == [
        [
            "path",
            "well",
            "field",
            "channel",
            "time",
            "planes",
            "height",
            "width",
            "pixel_size_um",
            "z_step_um",
        ],
        [str(lowest), "A01", "1", "GFP", "1", "2", "6", "8", "2", "50"],
        [str(tmp_path / "chip.tif"), "", "", "", "", "1", "", "", "", ""],
    ]
    assert "notes.txt" in done.stderr
    assert "in no well go by these names: chip." in done.stderr
    assert "chip.tif can't be read (it is empty)" in done.stderr
    nothing = wellscreen("scan", tmp_path / "notes.txt", check=False)
    assert (nothing.returncode, nothing.stdout) == (1, "")
