"""Trains vessel networks on a course, and keeps the best."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
from keras import ops

from wellscreen.schema import Device
from wellscreen.training import loop
from wellscreen.training.unet import build_unet
from wellscreen.training.vessel_examples import Course, dice
from wellscreen.vessels.network_input import CHANNELS
from wellscreen.vessels.segmentation import SHIPPED_MODEL, vessel_network

# Keeps the Dice term quiet in a batch with next to no vessels.
_FEW_PIXELS = 100


@dataclass(frozen=True)
class Recipe:
    # All but the learning rate shape a new network, and are unused in fine-tuning.
    width: int
    max_width: int
    depth: int
    separable: bool
    learning_rate: float

    def new_model(self) -> keras.Model:
        return build_unet(
            width=self.width,
            max_width=self.max_width,
            depth=self.depth,
            separable=self.separable,
            channels=CHANNELS,
        )


def _loss(truth: Any, found: Any) -> Any:
    overlap = (2 * ops.sum(truth * found) + _FEW_PIXELS) / (
        ops.sum(truth**2) + ops.sum(found**2) + _FEW_PIXELS
    )
    return keras.losses.binary_crossentropy(truth, found) + (1 - overlap) / 2


def train_best(
    recipes: Sequence[Recipe],
    course: Course,
    *,
    start: Path | None,
    steps: int,
    out: Path,
    seed: int,
    device: Device,
) -> list[dict[str, Any]]:
    """Save the network with the highest held-back Dice. Gives a row for each, and for the shipped one."""
    loop.begin(seed=seed, device=device)
    base = None
    if start:
        # Read once, since it may be `out` or a checkpoint, which are written over below.
        base = loop.load(start)
        vessel_network(str(start.with_suffix(".keras")))

    def row(name: str, model: Path, recipe: Recipe | None = None) -> dict[str, Any]:
        return {
            "model": name,
            "width": recipe.width if recipe and not start else None,
            "learning_rate": recipe.learning_rate if recipe else None,
            "held_back_images": len(course.held_back),
            "dice": dice(course.held_back, diameter_um=course.diameter_um, model=str(model)),
        }

    shipped = row("shipped", SHIPPED_MODEL)
    rows: list[dict[str, Any]] = []
    for index, recipe in enumerate(recipes, 1):
        print(f"Training network {index} of {len(recipes)}.", file=sys.stderr, flush=True)
        keras.utils.set_random_seed(seed)
        model = recipe.new_model() if base is None else loop.copy_of(base)
        checkpoint = out.with_name(f"{out.stem}-checkpoint-{index}.keras")
        loop.train(
            model,
            course.batches(),
            loss=_loss,
            steps=steps,
            learning_rate=recipe.learning_rate,
            seed=seed,
            validation=[loop.Batch(*batch) for batch in course.validation],
            checkpoint=checkpoint,
        )
        rows.append(row("not kept", checkpoint, recipe))
        best = max(rows, key=lambda entry: entry["dice"])
        if best is rows[-1]:
            loop.save(model, out)
        checkpoint.unlink()
    best["model"] = str(out)
    if best["dice"] < shipped["dice"]:
        print("The shipped model scores higher on the held-back images than the new one.", file=sys.stderr)
    return [shipped, *rows]
