"""A wide-field stack shows each vessel in every plane, blurred, and tells its depth only by its focus.

Planes here are at the network's working resolution.
"""

import cv2
import numpy as np

from wellscreen.vessels.regions import widened

_BLOCK_PX = 8
_SURROUNDINGS_PX = 12


def is_wide_field(planes: np.ndarray) -> bool:
    """Whether coarse structure lasts through the stack while detail fades. Optical sections lose both."""
    if len(planes) < 3 or min(planes.shape[1:]) < 4 * _BLOCK_PX:
        return False
    detail = np.array([_band(plane, 1.2, 3).std() for plane in planes])
    size = (planes.shape[2] // _BLOCK_PX, planes.shape[1] // _BLOCK_PX)
    coarse = np.stack(
        [_band(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), 2, 6) for plane in planes]
    )
    shared = (coarse * coarse[detail.argmax()]).sum(axis=(1, 2))
    lasting = shared.min() / max(shared[detail.argmax()], 1e-12)
    return bool(lasting > 0.4 and lasting * detail.max() > 1.5 * detail.min())


def place_in_depth(probability: np.ndarray, planes: np.ndarray, *, reach: int) -> np.ndarray:
    """Put a projection's vessels into the planes where they are sharpest, which may be more than one.

    A vessel lies where its surroundings are sharper than in any plane within `reach`. Where two vessels
    cross, the surroundings have two such planes, and each pixel's own sharpness says which are its.
    """
    own, around = np.empty_like(planes), np.empty_like(planes)
    for index, plane in enumerate(planes):
        ridge = np.maximum(_band(plane, 1, 4), 0) * probability
        own[index] = cv2.GaussianBlur(ridge**2, (0, 0), 1.5)
        around[index] = cv2.GaussianBlur(own[index], (0, 0), _SURROUNDINGS_PX)
    least = 0.1 * around.max(axis=0)
    for index, plane in enumerate(around):
        sharpest_nearby = around[max(0, index - reach) : index + reach + 1].max(axis=0)
        own[index] *= plane >= np.maximum(sharpest_nearby, least)
    best = own.max(axis=0)
    for plane in own:
        # Planes overlap by a pixel, so that a vessel which changes plane stays whole.
        plane[:] = probability * widened(plane > 0.7 * best)
    return own


def _band(plane: np.ndarray, fine_px: float, coarse_px: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), fine_px) - cv2.GaussianBlur(plane, (0, 0), coarse_px)
