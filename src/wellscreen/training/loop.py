"""The one training loop, and saving what it trains."""

import contextlib
import io
import math
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow

from wellscreen.errors import UserError
from wellscreen.files import replacing
from wellscreen.networks.runtime import read_keras
from wellscreen.schema import Device


class Batch(NamedTuple):
    # One array, or a list with one for each of the model's inputs.
    inputs: Any
    targets: np.ndarray
    # One for each sample, or for each pixel (batch, row, column).
    weights: np.ndarray | None = None


def begin(*, seed: int, device: Device = "cpu") -> None:
    """Call before building a model, so that its first weights follow from the seed."""
    if device == "cpu":
        tensorflow.config.set_visible_devices([], "GPU")
    elif not tensorflow.config.list_physical_devices("GPU"):
        raise UserError(
            "'--device gpu' is set, but this job has no GPU that TensorFlow can use. "
            "Run it on a GPU node with tensorflow[and-cuda] installed (see envs/gpu.yaml), or use the CPU."
        )
    keras.utils.set_random_seed(seed)


def train(
    model: keras.Model,
    next_batch: Callable[[np.random.Generator], Batch | tuple[Any, np.ndarray]],
    *,
    loss: Any,
    steps: int,
    learning_rate: float,
    seed: int,
    validation: Sequence[Batch] = (),
    class_weights: Mapping[int, float] | None = None,
    checkpoint: Path | None = None,
    rounds: int = 10,
) -> float:
    """Train in place with AdamW, a short warm-up and cosine decay, and return the lowest loss of a round.

    After each of the `rounds`, the loss is printed and the best weights so far go to `checkpoint` (.keras).
    With `validation`, its loss is the one that counts and the model ends with its best round's weights.
    """
    warm_up = max(1, steps // 30)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), alpha=0.01, warmup_target=learning_rate, warmup_steps=warm_up
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.02, global_clipnorm=1.0)
    model.compile(optimizer, loss, jit_compile=False)
    batches = _ahead(next_batch, np.random.default_rng(seed))
    lowest, best = math.inf, model.get_weights()
    for part in np.array_split(np.arange(steps), min(rounds, steps)):
        score = _mean_loss(model, model.train_on_batch, islice(batches, len(part)), class_weights)
        progress = f"step {part[-1] + 1} of {steps}: loss {score:.4f}"
        if validation:
            score = _mean_loss(model, model.test_on_batch, validation, class_weights)
            progress += f", held back {score:.4f}"
        print(progress, file=sys.stderr, flush=True)
        if not math.isfinite(score):
            raise UserError("Training diverged. Lower the learning rate.")
        if score < lowest or not validation:
            lowest, best = score, model.get_weights()
            if checkpoint:
                _save_keras(model, checkpoint)
    model.set_weights(best)
    return lowest


def _ahead(next_batch: Callable[[np.random.Generator], Any], rng: np.random.Generator) -> Iterator[Any]:
    """Makes batches, in order, while the model trains on earlier ones."""
    with ThreadPoolExecutor(1) as maker:
        coming = deque(maker.submit(next_batch, rng) for _ in range(4))
        while True:
            coming.append(maker.submit(next_batch, rng))
            yield coming.popleft().result()


def _mean_loss(
    model: keras.Model, step: Callable[..., Any], batches: Any, class_weights: Mapping[int, float] | None
) -> float:
    losses = []
    for inputs, targets, weights in (Batch(*batch) for batch in batches):
        if class_weights:
            by_class = np.array([class_weights[label] for label in sorted(class_weights)], np.float32)
            labels = targets.reshape(targets.shape[: max(1, targets.ndim - 1)]).round().astype(int)
            weights = by_class[labels] * (1 if weights is None else weights)
        model.reset_metrics()
        losses.append(step(inputs, targets, sample_weight=weights))
    return float(np.mean(losses))


def copy_of(model: keras.Model) -> keras.Model:
    """The same layers and weights, with no loss function and no optimiser."""
    copy = type(model).from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy


def _save_keras(model: keras.Model, path: Path) -> None:
    with replacing(path) as partial:
        # An optimiser's state would triple the file.
        copy_of(model).save(partial)


def load(path: Path) -> keras.Model:
    """A saved model to train further. Given its .onnx file, the .keras file beside it is read."""
    source = path.with_suffix(".keras")
    if not source.is_file():
        raise UserError(f"To train further from '{path}', its Keras file '{source}' must exist.")
    return read_keras(source)


def save(model: keras.Model, path: Path) -> None:
    """Write the model as both .keras and .onnx, beside each other, whichever of the two `path` names."""
    _save_keras(model, path.with_suffix(".keras"))
    specs = [keras.InputSpec(shape=entry.shape, dtype="float32", name=entry.name) for entry in model.inputs]
    # Keras exports only a model that has been called.
    blank = [np.zeros([1, *(side or 256 for side in spec.shape[1:])], np.float32) for spec in specs]
    model(blank if len(blank) > 1 else blank[0])
    with (
        replacing(path.with_suffix(".onnx")) as partial,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        model.export(str(partial), format="onnx", input_signature=[specs] if len(specs) > 1 else specs)
