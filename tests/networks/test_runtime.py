import shutil

import numpy as np
import pytest

from wellscreen.errors import UserError
from wellscreen.networks.runtime import load_network
from wellscreen.paths import RESOURCES


def test_a_model_that_was_written_over_is_read_again(tmp_path):
    batch = np.random.default_rng(0).random((1, 32, 32, 4), np.float32)
    for name in ("speckle.onnx", "speckle_depth.onnx"):
        shutil.copy(RESOURCES / name, tmp_path / "mine.onnx")
        found, expected = (load_network(path)(batch) for path in (tmp_path / "mine.onnx", RESOURCES / name))
        np.testing.assert_array_equal(found, expected)


def test_a_model_of_an_unknown_format_version_is_explained(tmp_path):
    # An ONNX file's second byte is its format's version.
    (tmp_path / "new.onnx").write_bytes(b"\x08\x63" + (RESOURCES / "invasion.onnx").read_bytes()[2:])
    with pytest.raises(UserError, match=r"new\.onnx"):
        load_network(tmp_path / "new.onnx")
