import io

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from projects import run
from support import wellscreen

from wellscreen.config import read_config

SCALE = ("--pixel-size-um", 2)


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


def write_discs(path, count):
    """Gives the covered percentage."""
    mask = np.zeros((200, 300), np.uint8)
    for index in range(count):
        cv2.circle(mask, (30 + 40 * (index % 7), 30 + 40 * (index // 7)), 10, 1, -1)
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), np.random.default_rng(0).poisson(500 + 4000.0 * mask).astype(np.uint16))
    return 100 * mask.mean()


def test_files_of_one_name_are_separate_samples_with_their_own_masks(tmp_path):
    files = [tmp_path / "a/cells.png", tmp_path / "b/cells.png"]
    truth = [write_discs(file, count) for file, count in zip(files, (7, 21), strict=True)]
    rows = table(wellscreen("coverage", *files, *SCALE, "--out", tmp_path / "out"))
    assert rows.source.tolist() == list(map(str, files))
    assert rows.coverage_pct.tolist() == pytest.approx(truth, rel=0.08)
    masks = [cv2.imread(str(tmp_path / "out" / name), 0) for name in ("cells_mask.png", "cells_2_mask.png")]
    assert [100 * (mask > 0).mean() for mask in masks] == pytest.approx(rows.coverage_pct.tolist(), rel=1e-3)


def test_a_projection_keeps_its_scale_and_never_replaces_its_source(tmp_path):
    stack = np.random.default_rng(1).integers(0, 60000, (5, 40, 50), np.uint16)
    tifffile.imwrite(tmp_path / "s.tif", stack, photometric="minisblack")
    words = ("project", tmp_path / "s.tif", *SCALE, "--set", "projection.method=max", "--out")
    wellscreen(*words, tmp_path / "out")
    assert np.array_equal(tifffile.imread(tmp_path / "out/s.tif"), stack.max(axis=0))
    assert table(wellscreen("scan", tmp_path / "out/s.tif")).pixel_size_um.tolist() == [2]
    assert "would replace" in wellscreen(*words, tmp_path, check=False).stderr
    assert np.array_equal(tifffile.imread(tmp_path / "s.tif"), stack)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--pixel-size-um"),
        (("--pixel-size-um", "0"), "at least"),
        ((*SCALE, "--set", "coverage.lamda=1"), "Did you mean 'lambda'"),
        ((*SCALE, "--channel", "GFP"), "no channel 'GFP'"),
        (("absent.png", *SCALE), "absent.png"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, options, message):
    write_discs(tmp_path / "cells.png", 3)
    done = wellscreen("coverage", tmp_path / "cells.png", *options, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert message in done.stderr


def test_a_command_gives_the_workflows_numbers(finished):
    wells = pd.read_csv(finished / "results/tables/wells.csv")
    for command, channel, name, metric in [
        ("vessels", "GFP", "endothelial", "total_length_um"),
        ("coverage", "Texas Red", "cancer", "covered_area_mm2"),
        ("invasion", "Texas Red", "cancer", "invasion_depth_um"),
    ]:
        rows = table(wellscreen(command, finished / "images"))
        rows = rows[rows.channel == channel]
        assert rows[metric].tolist() == pytest.approx(wells[f"{name}_{metric}"].tolist(), nan_ok=True)


def test_init_says_what_it_found_and_keeps_an_existing_config(finished, tmp_path):
    done = wellscreen("init", tmp_path, "--images", finished / "images")
    assert all(words in done.stderr for words in ("3 (A01 to A03)", "GFP", "Texas Red", "planes      7"))
    assert (
        "exists already" in wellscreen("init", tmp_path, "--images", finished / "images", check=False).stderr
    )


def test_plain_files_need_a_scale_and_then_run_without_a_map(tmp_path):
    truth = write_discs(tmp_path / "export/chip one.png", 14)
    words = ("init", tmp_path / "screen", "--images", tmp_path / "export")
    assert "--pixel-size-um" in wellscreen(*words, check=False).stderr
    wellscreen(*words, *SCALE)
    run(tmp_path / "screen")
    [well] = pd.read_csv(tmp_path / "screen/results/tables/wells.csv").itertuples()
    assert (well.well, well.cells_coverage_pct) == ("chip one", pytest.approx(truth, rel=0.08))

    config = tmp_path / "screen/config/config.yaml"
    config.write_text(config.read_text().partition("pixel_size_um")[0])
    done = run(tmp_path / "screen", check=False)
    assert (done.returncode, done.jobs) == (1, set())
    assert "Set 'pixel_size_um'" in done.stderr


def test_init_passes_over_a_stray_picture_beside_several_plates(tmp_path):
    for name in ("overview.png", "plate1/A1.png", "plate2/A1.png"):
        write_discs(tmp_path / name, 1)
    wellscreen("init", tmp_path / "screen", "--images", tmp_path, *SCALE)
    assert list(read_config(tmp_path / "screen/config/config.yaml").plates) == ["plate1", "plate2"]


def test_init_takes_the_options_that_a_maps_errors_ask_for(tmp_path):
    write_discs(tmp_path / "export/A1.png", 1)
    (tmp_path / "list.csv").write_text("Source Well,Destination Well,Transfer Volume\nA1,A1,50\n")
    (tmp_path / "source.csv").write_text("well,compound,dose\nA1,x,10 mM\n")
    words = ("init", "screen", "--images", "export", "--layout", "list.csv", "--set", "pixel_size_um=2")
    assert "--source-plate" in wellscreen(*words, cwd=tmp_path, check=False).stderr
    wellscreen(*words, "--source-plate", "source.csv", "--assay-volume-ul", 50, cwd=tmp_path)
    assert "would measure 1 of 1 wells" in wellscreen("status", "-d", tmp_path / "screen").stderr
