"""The tests of the shared training code that need TensorFlow, which is slow to import."""

import csv
import io
import shutil
from functools import partial

import cv2
import numpy as np
import pytest

from wellscreen.cli.main import main
from wellscreen.errors import UserError
from wellscreen.networks.runtime import load_network
from wellscreen.paths import RESOURCES
from wellscreen.training import vessel_batches
from wellscreen.vessels.network_input import CHANNELS
from wellscreen.vessels.segmentation import segment

keras = pytest.importorskip("keras")
loop = pytest.importorskip("wellscreen.training.loop")
build_unet = pytest.importorskip("wellscreen.training.unet").build_unet


def constant_model():
    loop.begin(seed=0)
    inputs = keras.Input((1,))
    return keras.Model(inputs, keras.layers.Dense(1, activation="sigmoid", kernel_initializer="ones")(inputs))


def fit(model, batch, **options):
    return loop.train(model, batch, loss="binary_crossentropy", learning_rate=0.1, seed=0, **options)


def test_class_weights_shift_the_learnt_odds():
    batch = loop.Batch(np.zeros((2, 1), np.float32), np.float32([[0], [1]]))
    model = constant_model()
    fit(model, lambda rng: batch, steps=150, class_weights={0: 1, 1: 3})
    assert float(model(batch.inputs)[0, 0]) == pytest.approx(0.75, abs=0.02)


def test_the_best_round_is_kept_and_checkpointed_and_the_seed_decides(tmp_path):
    def ones(rng):
        return loop.Batch(rng.random((4, 1), np.float32), np.ones((4, 1), np.float32))

    zeros = loop.Batch(np.ones((4, 1), np.float32), np.zeros((4, 1), np.float32))
    first, again, last = (constant_model() for _ in range(3))
    for model in (first, again):
        fit(model, ones, steps=30, validation=[zeros], checkpoint=tmp_path / "best.keras")
    fit(last, ones, steps=30)
    early, repeated, saved, late = (
        float(model(zeros.inputs)[0, 0]) for model in (first, again, loop.load(tmp_path / "best.keras"), last)
    )
    assert early == repeated == saved < late - 0.05


def test_a_missing_gpu_is_said_plainly(monkeypatch):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda kind: [])
    with pytest.raises(UserError, match="no GPU"):
        loop.begin(seed=0, device="gpu")


def test_extra_inputs_and_a_free_size_survive_export(tmp_path):
    model = build_unet(width=4, depth=2, kernel_size=5, separable=True, extra_inputs=2, output="linear")
    loop.save(model, tmp_path / "model.onnx")
    exported, kept = (load_network(tmp_path / f"model.{suffix}") for suffix in ("onnx", "keras"))
    image, extra = np.random.default_rng(0).random((1, 24, 40, 1), np.float32), np.float32([[1, -2]])
    assert exported(image, extra).shape == image.shape
    np.testing.assert_allclose(exported(image, extra), kept(image, extra), atol=1e-5)
    assert np.abs(exported(image, extra) - exported(image, -extra)).max() > 1e-3


def test_the_two_shipped_files_are_one_network():
    batch = np.random.default_rng(0).random((1, 64, 64, CHANNELS), np.float32)
    batch[:, 30:35] += 1
    onnx, kept = (load_network(RESOURCES / f"vessels.{suffix}")(batch) for suffix in ("onnx", "keras"))
    np.testing.assert_allclose(onnx, kept, atol=1e-4)


@pytest.fixture
def train_vessels(tmp_path, monkeypatch, capsys):
    """Runs the command, in this process, on tubes whose masks are twice too wide. Gives its table."""
    rng = np.random.default_rng(0)
    for index in range(5):
        ends = [(0, int(rng.integers(160))), (159, int(rng.integers(160)))]
        tube, wide = (cv2.line(np.zeros((160, 160), np.uint8), *ends, 150, width) for width in (4, 10))
        cv2.imwrite(tmp_path / f"{index}.png", tube + rng.integers(20, size=tube.shape, dtype=np.uint8))
        cv2.imwrite(tmp_path / f"{index}_mask.png", wide)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vessel_batches, "PATCH_PX", 64)
    monkeypatch.setattr(loop, "train", partial(loop.train, rounds=1))

    def run(options):
        labels = f"--images {tmp_path} --masks {tmp_path} --pixel-size-um 5"
        monkeypatch.setattr("sys.argv", f"wellscreen train vessels {labels} {options}".split())
        main()
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    return run


def test_fine_tuning_learns_a_users_way_of_marking(train_vessels, tmp_path):
    shipped, new = train_vessels("--steps 80 --learning-rate 0.003")
    assert (shipped["model"], new["model"]) == ("shipped", "models/vessels.onnx")
    assert float(shipped["dice"]) < 0.75 and float(new["dice"]) > 0.85
    assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["vessels.keras", "vessels.onnx"]
    image, mask = (cv2.imread(name, cv2.IMREAD_GRAYSCALE) for name in ("4.png", "4_mask.png"))
    found = segment(image, pixel_size_um=5, diameter_um=25, model=str(tmp_path / new["model"]))
    assert (found.values > 0.5).sum() == pytest.approx((mask > 0).sum(), rel=0.2)


def test_a_resumed_search_scores_each_new_network_and_starts_each_alike(train_vessels, tmp_path):
    shutil.copy(RESOURCES / "vessels.keras", tmp_path / "own-checkpoint-1.keras")
    shipped, learnt, idle = train_vessels(
        "--start own-checkpoint-1.keras --out own.onnx --steps 30 --learning-rate 0.003 1e-7"
    )
    assert float(learnt["dice"]) > float(shipped["dice"]) + 0.1
    assert float(idle["dice"]) < float(learnt["dice"]) - 0.1


def test_a_damaged_keras_file_is_explained(tmp_path):
    (tmp_path / "cut.keras").write_bytes((RESOURCES / "vessels.keras").read_bytes()[:1000])
    with pytest.raises(UserError, match="not a Keras model"):
        load_network(tmp_path / "cut.keras")


def test_a_search_keeps_the_best_network(train_vessels):
    _, best, idle = train_vessels("--width 4 --depth 2 --steps 60 --learning-rate 0.03 1e-7 --out best.onnx")
    assert (best["model"], idle["model"]) == ("best.onnx", "not kept")
    assert float(best["dice"]) > float(idle["dice"]) + 0.3
