"""Transformations of images, for `VirtualSVM`."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from textsvm.errors import ConfigError, DataError


@dataclass(frozen=True)
class ImageShift:
    """Moves images that are stored one to a row, line after line. What moves in is 0."""

    shape: tuple[int, int]  # height, width
    down: int
    right: int

    def __call__(self, X: Any) -> Any:
        height, width = self.shape
        X = X if sparse.issparse(X) else np.asarray(X)
        if X.shape[1:] != (height * width,):
            raise DataError(
                f"Images of {height} x {width} pixels should be rows of {height * width} values, "
                f"and these samples have the shape {X.shape}."
            )
        # One matrix takes each pixel to its new place, in dense and sparse samples alike.
        vertical, horizontal = sparse.eye(height, k=self.down), sparse.eye(width, k=self.right)
        return X @ sparse.kron(vertical, horizontal, "csr").astype(X.dtype)


def image_shifts(shape: tuple[int, int], distance: int = 1) -> list[ImageShift]:
    """Every shift that takes up to `distance` steps of one pixel up, down, left or right.

    Distance 1 gives four shifts. Distance 2 gives twelve: those, the diagonals, and two pixels.
    """
    if len(shape) != 2 or not 1 <= distance < min(shape):
        raise ConfigError(
            "image_shifts needs a shape (height, width), and a distance from 1 that is below both."
        )
    steps = range(-distance, distance + 1)
    return [
        ImageShift((shape[0], shape[1]), down, right)
        for down, right in product(steps, steps)
        if 0 < abs(down) + abs(right) <= distance
    ]
