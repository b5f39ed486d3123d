"""`wellscreen train vessels`: rebuilds the shipped model from the simulator, or learns a user's masks."""

import argparse
import sys
from pathlib import Path

from wellscreen.arguments import number
from wellscreen.errors import UserError
from wellscreen.vessels.settings import VesselSettings

SHIPPED_WIDTH, SHIPPED_DEPTH, SHIPPED_STEPS = 16, 5, 15000
_LABELLED_STEPS = 1000
_NEW_RATE, _FINE_TUNING_RATE = 0.004, 0.001
_GRID_WIDTHS = [16, 32, 64]
_GRID_RATES = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    length = number(float, 0.001, 10000)
    add = parser.add_argument_group("your labels (without them, the simulator is used)").add_argument
    add("--images", type=Path, metavar="DIR", help="images or stacks, one in each file")
    add("--masks", type=Path, metavar="DIR", help="their masks, under the same names; vessel is not 0")
    add("--pixel-size-um", type=length, metavar="UM", help="a pixel's width (default: what the files say)")
    add("--z-step-um", type=length, metavar="UM", help="for 3D masks (default: what the files say)")
    add(
        "--diameter-um",
        type=length,
        default=VesselSettings().diameter_um,
        metavar="UM",
        help="the 'vessels.diameter_um' that the model will be used with (default: %(default)g)",
    )
    add(
        "--hold-back",
        type=number(float, 0.01, 0.9),
        default=0.2,
        metavar="SHARE",
        help="of the images, to score on (default: %(default)s)",
    )
    add("--start", type=Path, metavar="FILE", help="the model to fine-tune (default: the shipped one)")

    add = parser.add_argument_group("a new network, in place of fine-tuning").add_argument
    add("--from-scratch", action="store_true", help="of the shipped size")
    add("--width", type=number(int, 1, 256), nargs="+", metavar="N", help="filters of the first stage")
    add("--max-width", type=number(int, 1, 1024), metavar="N", help="of any stage (default: 4 times --width)")
    add("--depth", type=number(int, 2, 5), metavar="N", help=f"stages (default: {SHIPPED_DEPTH})")
    add("--separable", action="store_true", help="use depthwise-separable convolutions")
    add("--grid-search", action="store_true", help="try three widths at seven learning rates")

    add = parser.add_argument_group("training").add_argument
    add(
        "--learning-rate",
        type=number(float, 1e-7, 1),
        nargs="+",
        metavar="RATE",
        help=f"its peak (default: {_NEW_RATE}, or {_FINE_TUNING_RATE} to fine-tune)",
    )
    add(
        "--steps",
        type=number(int, 1, 10**7),
        metavar="N",
        help=f"batches (default: {_LABELLED_STEPS}, or {SHIPPED_STEPS} on the simulator)",
    )


def run(arguments: argparse.Namespace) -> None:
    from wellscreen.training.vessel_examples import simulated_course, user_course

    if (arguments.images is None) != (arguments.masks is None):
        raise UserError("To train on your own images, give both --images and --masks.")
    shaping = ("from_scratch", "width", "max_width", "depth", "separable", "grid_search")
    is_new = any(getattr(arguments, name) for name in shaping)
    if is_new and arguments.start:
        raise UserError("--start fine-tunes a model as it is. Leave out the options for a new network.")
    if arguments.images:
        course = user_course(
            arguments.images,
            arguments.masks,
            pixel_size_um=arguments.pixel_size_um,
            z_step_um=arguments.z_step_um,
            diameter_um=arguments.diameter_um,
            held_back_share=arguments.hold_back,
            seed=arguments.seed,
        )
    else:
        course = simulated_course(seed=arguments.seed)

    import pandas as pd

    from wellscreen.tables.output import csv_text
    from wellscreen.training.vessel_fit import Recipe, train_best
    from wellscreen.vessels.segmentation import SHIPPED_MODEL

    start = arguments.start or (SHIPPED_MODEL if arguments.images and not is_new else None)
    widths = arguments.width or (_GRID_WIDTHS if arguments.grid_search else [SHIPPED_WIDTH])
    default_rates = _GRID_RATES if arguments.grid_search else [_FINE_TUNING_RATE if start else _NEW_RATE]
    depth = arguments.depth or SHIPPED_DEPTH
    recipes = [
        Recipe(width, arguments.max_width or 4 * width, depth, arguments.separable, rate)
        for width in widths
        for rate in arguments.learning_rate or default_rates
    ]
    steps = arguments.steps or (_LABELLED_STEPS if arguments.images else SHIPPED_STEPS)
    rows = train_best(
        recipes,
        course,
        start=start,
        steps=steps,
        out=arguments.out,
        seed=arguments.seed,
        device=arguments.device,
    )
    sys.stdout.write(csv_text(pd.DataFrame(rows, dtype=object)))
    print(f"To use it, set 'vessels.model' to {arguments.out.with_suffix('.onnx')}", file=sys.stderr)
