import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellscreen as ws
from wellscreen.config import read_config
from wellscreen.errors import UserError
from wellscreen.workflow.store import file_name

LEAST = "channels: {cancer: {name: Texas Red}}\nplates:\n  one:\n    images: here\n"


@pytest.fixture
def config(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return read_config(tmp_path / "config.yaml")

    return read


def test_a_plate_inherits_and_overrides_key_by_key(config):
    text = "  two: {images: b, z_step_um: 5, vessels: {dimensions: 3}}\n"
    text += "z_step_um: 50\nvessels: {diameter_um: 6}"
    one, two = config(LEAST + text).plates.values()
    assert (one.z_step_um, one.vessels.diameter_um, one.vessels.dimensions) == (50, 6, 2)
    assert (two.z_step_um, two.vessels.diameter_um, two.vessels.dimensions) == (5, 6, 3)


def test_an_empty_section_under_a_plate_changes_nothing(config):
    plates = config(LEAST + "    vessels:\n      # dimensions: 3\nvessels: {diameter_um: 6}").plates
    assert plates["one"].vessels.diameter_um == 6


def test_names_stay_as_typed_and_further_keys_are_columns(config):
    plates = config(
        LEAST + "  007: {images: 010, experiment: 1.10, donor: NO, day: 2024-01-02, experimenter: x}"
    ).plates
    assert (plates["007"].images, plates["007"].experiment) == ("010", "1.10")
    assert plates["007"].columns == {"donor": "NO", "day": "2024-01-02", "experimenter": "x"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(config, encoding):
    assert config(LEAST.replace("\n", "\r\n"), encoding) == config(LEAST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("    layuot: map.csv", "Did you mean 'layout'"),
        ("    pixel_size: 2", "Did you mean 'pixel_size_um'"),
        ("    experment: week1", "Did you mean 'experiment'"),
        ("    device: gpu", "belongs at the start of a line"),
        ("    vessels:\n    dimensions: 3", "'plates.one.dimensions' belongs under 'vessels'"),
        ("    diameter_um: 6", "belongs under 'vessels'"),
        ("    <<: [{layout: a}, {experiment: b}]", "line 5: '<<' takes one"),
        ("vessels: {diameter: 5}", "'vessels.diameter'. Did you mean 'diameter_um'"),
        ("projection: {method: fokus}", "Did you mean 'focus'"),
        ("pixel_size_um: 2,5", "decimal point"),
        ("pixel_size_um: -1", "at least"),
        ("pixel_size_um: .nan", "must be a number"),
        ("device: cpu\ndevice: gpu", "line 6: 'device' is set twice"),
        ("  two: {layout: x}", "Add the setting 'plates.two.images'"),
        ("\tdevice: cpu", "Indent with spaces"),
    ],
)
def test_a_mistake_is_named(config, text, message):
    with pytest.raises(UserError, match=message):
        config(LEAST + text)


@given(st.text(), st.text())
def test_file_names_are_safe_and_distinct(one, other):
    name = file_name(one)
    assert name.isascii()
    assert name.replace("_", "a").replace("-", "a").replace(".", "a").isalnum()
    assert not name.startswith(".")
    assert (name == file_name(other)) == (one == other)


@pytest.mark.parametrize(
    ("section", "values", "message"),
    [
        (ws.ProjectionSettings, {"method": "medain"}, "Did you mean 'median'"),
        (ws.CoverageSettings, {"method": "GMM"}, "Did you mean 'gmm'"),
        (ws.InvasionSettings, {"cell_diameter_um": -15}, "above 0"),
        (ws.VesselSettings, {"dimensions": 4}, "can't be 4"),
        (ws.LayoutSettings, {"decimal": ","}, "point, comma"),
        (ws.DoseResponseSettings, {"group_by": "cell_line"}, "takes a list"),
    ],
)
def test_settings_built_in_python_are_checked_too(section, values, message):
    with pytest.raises(UserError, match=message):
        section(**values)
