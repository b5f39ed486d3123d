"""`wellscreen train speckle`: pre-trains on simulated recordings, and fine-tunes on a user's."""

import argparse
import dataclasses
import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wellscreen.arguments import number
from wellscreen.errors import UserError

if TYPE_CHECKING:
    from wellscreen.speckle.models import Model, Variant
    from wellscreen.training.speckle_examples import Example
    from wellscreen.training.speckle_networks import Recipe

SHIPPED_SIZE = {"filters": 16, "max_filters": 48, "depth": 4, "kernel_size": 3}
LOSSES = ["cross-entropy", "weighted", "dice"]
HELD_BACK = 0.3
_MOST_SIMULATED_HELD_BACK = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--images", type=Path, metavar="DIR", help="raw recordings, one in each file")
    parser.add_argument("--masks", type=Path, metavar="DIR", help="their vessel masks, under the same names")
    parser.add_argument(
        "--conditions", type=Path, metavar="TABLE", help="columns: file, depth_um, exposure_ms, f_number"
    )
    parser.add_argument("--regression", action="store_true", help="an R-UNet, which also gives depth")
    parser.add_argument(
        "--acquisition", action="store_true", help="take exposure time and aperture as inputs"
    )
    parser.add_argument("--loss", choices=LOSSES, default=LOSSES[0], help="of a U-Net (default: %(default)s)")
    for name, default, limits, meaning in [
        ("filters", SHIPPED_SIZE["filters"], (1, 256), "filters of the first stage"),
        ("max-filters", SHIPPED_SIZE["max_filters"], (1, 1024), "where the stages stop doubling them"),
        ("depth", SHIPPED_SIZE["depth"], (2, 7), "encoder stages"),
        ("kernel-size", SHIPPED_SIZE["kernel_size"], (1, 11), "side of a filter"),
        ("learning-rate", 0.004, (1e-6, 1), "the peak in pre-training; fine-tuning takes a quarter"),
        ("phantoms", 5000, (10, 10**6), "simulated recordings to pre-train on"),
        ("pretraining-steps", 10000, (1, 10**8), "batches of simulated patches"),
        ("steps", 600, (1, 10**8), "batches of your patches"),
        ("search", 0, (0, 10**4), "trials of a Bayesian search over size, learning rate and loss"),
    ]:
        kind = number(type(default), *limits)
        parser.add_argument(
            f"--{name}", type=kind, default=default, metavar="N", help=f"{meaning} (default: {default})"
        )


def run(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from wellscreen.speckle.models import VARIANTS, Variant
    from wellscreen.tables.output import csv_text

    if (arguments.images is None) != (arguments.masks is None) or (
        arguments.conditions and not arguments.images
    ):
        raise UserError("To train on your own recordings, give both --images and --masks.")
    if arguments.conditions and not (arguments.regression or arguments.acquisition):
        raise UserError("--conditions is used only with --regression or --acquisition. Add one, or drop it.")
    variant = Variant(arguments.regression, arguments.acquisition)
    trainer = Trainer(arguments, variant)
    recipe = trainer.search() if arguments.search else trainer.given_recipe()
    rows = [trainer.score_of_shipped()] if arguments.images else []
    outs = {variant: arguments.out}
    if not arguments.images and variant == Variant():
        outs = {each: each.beside(arguments.out) for each in VARIANTS}
    rows += [trainer.train_and_save(recipe, each, out) for each, out in outs.items()]
    sys.stdout.write(csv_text(pd.DataFrame(rows)))


class Trainer:
    """One run's data, and the plain U-Nets that its variants start from."""

    def __init__(self, arguments: argparse.Namespace, variant: "Variant") -> None:
        from wellscreen.training.labels import hold_back
        from wellscreen.training.speckle_examples import user_examples

        self.arguments, self.variant = arguments, variant
        self.own = None
        if arguments.images:
            examples = user_examples(arguments.images, arguments.masks, arguments.conditions, variant)
            self.own = hold_back(examples, fraction=HELD_BACK, seed=arguments.seed)
        self._bases: dict[Recipe, Any] = {}

    @cached_property
    def simulated(self) -> tuple[list["Example"], list["Example"]]:
        import numpy as np

        from wellscreen.training.speckle_examples import simulated_examples

        count, rng = self.arguments.phantoms, np.random.default_rng(self.arguments.seed)
        print(f"Simulating {count} recordings.", file=sys.stderr, flush=True)
        held_back = min(round(HELD_BACK * count), _MOST_SIMULATED_HELD_BACK)
        return simulated_examples(count, rng), simulated_examples(held_back, rng)

    @property
    def held_back(self) -> list["Example"]:
        return (self.own or self.simulated)[1]

    def given_recipe(self) -> "Recipe":
        from wellscreen.training.speckle_networks import Recipe

        return Recipe(*(getattr(self.arguments, field.name) for field in dataclasses.fields(Recipe)))

    def pretrained(self, recipe: "Recipe", variant: "Variant") -> Any:
        from wellscreen.speckle.models import SHIPPED
        from wellscreen.training import loop
        from wellscreen.training.speckle_networks import pretrain_base, pretrain_variant

        seed, steps = self.arguments.seed, self.arguments.pretraining_steps
        loop.begin(seed=seed, device=self.arguments.device)
        if self.own and SHIPPED_SIZE.items() <= dataclasses.asdict(recipe).items():
            return loop.load(variant.beside(SHIPPED))
        examples = self.simulated[0]
        if recipe not in self._bases:
            self._bases = {recipe: pretrain_base(recipe, examples, steps=steps, seed=seed)}
        return pretrain_variant(self._bases[recipe], recipe, variant, examples, base_steps=steps, seed=seed)

    def trained(self, recipe: "Recipe", variant: "Variant") -> tuple[Any, "Model"]:
        from wellscreen.training.speckle_networks import as_model, fit

        network = self.pretrained(recipe, variant)
        if self.own:
            print(f"Fine-tuning on {len(self.own[0])} recordings.", file=sys.stderr, flush=True)
            fit(
                network,
                variant,
                self.own[0],
                loss=recipe.loss,
                steps=self.arguments.steps,
                learning_rate=recipe.learning_rate / 4,
                warped_share=0.4,
                seed=self.arguments.seed,
            )
        return network, as_model(network, variant, (self.own or self.simulated)[0])

    def train_and_save(self, recipe: "Recipe", variant: "Variant", path: Path) -> dict[str, Any]:
        from wellscreen.training import loop
        from wellscreen.training.speckle_networks import score

        network, model = self.trained(recipe, variant)
        loop.save(network, path)
        model.card.write(path)
        return {"model": str(path), "network": variant.name, **score(model, self.held_back)}

    def score_of_shipped(self) -> dict[str, Any]:
        from wellscreen.speckle.models import SHIPPED, load_model
        from wellscreen.training.speckle_networks import score

        model = load_model(self.variant.beside(SHIPPED))
        return {"model": "shipped", "network": self.variant.name, **score(model, self.held_back)}

    def search(self) -> "Recipe":
        """The speckle paper's ranges, searched for the highest IoU on the held-back recordings."""
        import optuna

        from wellscreen.training.speckle_networks import score

        def recipe_of(trial: Any) -> "Recipe":
            return dataclasses.replace(
                self.given_recipe(),
                filters=trial.suggest_categorical("filters", [8, 16, 32]),
                depth=trial.suggest_categorical("depth", [2, 4, 6]),
                kernel_size=trial.suggest_categorical("kernel_size", [3, 5, 7]),
                learning_rate=trial.suggest_float("learning_rate", 0.001, 0.1, log=True),
                loss=trial.suggest_categorical("loss", LOSSES),
            )

        def iou(trial: Any) -> Any:
            return score(self.trained(recipe_of(trial), self.variant)[1], self.held_back)["iou"]

        sampler = optuna.samplers.TPESampler(seed=self.arguments.seed, n_startup_trials=5)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(iou, n_trials=self.arguments.search)
        print(f"Best of the search: {study.best_params}", file=sys.stderr)
        return recipe_of(study.best_trial)
