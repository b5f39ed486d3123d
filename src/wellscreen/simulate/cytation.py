"""Writes a simulated stack as Gen5 exports a Cytation's: one TIFF for each plane, with its scale in XML."""

from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import tifffile

from wellscreen.simulate.optics import SATURATION

_DESCRIPTION = """<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<BTIImageMetaData Version="30">
  <System>
    <Reader><Model>Simulated by wellscreen</Model></Reader>
    <Camera><UprightImager>FALSE</UprightImager><SaturationLevel>{saturation}</SaturationLevel></Camera>
  </System>
  <ImageReference>
    <Well>{well}</Well>
    <ZStackStepSizeMicrons>{z_step_um:g}</ZStackStepSizeMicrons>
    <ZStackTotal>{planes}</ZStackTotal>
    <ZStackPosition>{position}</ZStackPosition>
  </ImageReference>
  <ImageAcquisition>
    <PixelWidth>{width}</PixelWidth>
    <PixelHeight>{height}</PixelHeight>
    <ImageWidthMicrons>{width_um:g}</ImageWidthMicrons>
    <ImageHeightMicrons>{height_um:g}</ImageHeightMicrons>
    <Channel Color="{channel}" />
    <FocalHeightMicrons>{stage_um:g}</FocalHeightMicrons>
  </ImageAcquisition>
</BTIImageMetaData>"""


def write_stack(
    folder: Path,
    stack: np.ndarray,
    *,
    well: str,
    channel: str,
    channel_number: int,
    pixel_size_um: float,
    z_step_um: float,
    bottom_um: float = 1000.0,
) -> None:
    """`well` is written as Gen5 writes it: A1, not A01."""
    letters = well.rstrip("0123456789")
    well = f"{letters}{int(well[len(letters) :])}"
    planes, height, width = stack.shape
    for index, plane in enumerate(stack):
        description = _DESCRIPTION.format(
            saturation=SATURATION,
            well=well,
            z_step_um=z_step_um,
            planes=planes,
            position=index + 1,
            width=width,
            height=height,
            width_um=width * pixel_size_um,
            height_um=height * pixel_size_um,
            channel=escape(channel),
            stage_um=bottom_um + index * z_step_um,
        )
        name = f"{well}_01_{channel_number}_1Z{index}_{channel}_001.tif"
        tifffile.imwrite(folder / name, plane, description=description, metadata=None, software=False)
