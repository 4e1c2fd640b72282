"""The virtual SVM on MNIST's handwritten digits, after DeCoste and Schölkopf (2002).

FOLDER holds the four standard files (train-images-idx3-ubyte and so on, gzipped or not), or
mnist.npz. Nothing is downloaded. The settings were chosen on training digits alone: use
--validate to try others.
"""

import gzip
import re
import time
import zlib
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import click
import numpy as np
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, normalize

from textsvm import KernelSVM, VirtualSVM, image_shifts

SIDE = 28
MIDDLE = np.full(2, (SIDE - 1) / 2)
GAMMA, C = 4, 10
#: Kernel values cost time for each column, and this many principal components lose no accuracy.
COMPONENTS = 80
#: The standard deviations, in pixels, of a typical digit's ink: down and across.
USUAL_SPREAD = np.array([5.8, 4.0])
#: Heights are evened out fully and widths only in part, so that a 1 stays thinner than a 0.
EVENING = np.array([1.0, 0.75])
SHEAR = 0.2
#: The standard deviation of a cell of `edge_directions`, in pixels.
CELL_BLUR = 1.8


def read_part(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and labels of the part "train" or "test"."""
    if (folder / "mnist.npz").is_file():
        images, labels = _read_npz(folder / "mnist.npz", f"x_{part}", f"y_{part}")
    else:
        prefix = "train" if part == "train" else "t10k"
        images = _read_idx(folder, f"{prefix}-images-idx3-ubyte")
        labels = _read_idx(folder, f"{prefix}-labels-idx1-ubyte")
    if labels.ndim != 1 or images.shape != (len(labels), SIDE, SIDE):
        raise click.ClickException(f"{folder}: the {part} files are not one 28 x 28 image a label.")
    return images, labels


def _read_npz(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path) as arrays:
            return [arrays[name] for name in names]
    except (KeyError, EOFError, ValueError, BadZipFile) as error:
        raise click.ClickException(
            f"{path}: not a whole archive of {' and '.join(names)}."
        ) from error


def _read_idx(folder: Path, name: str) -> np.ndarray:
    """An IDX file of bytes: 0, 0, 8, the number of axes, each one's length, and then the values."""
    pattern = name.replace("-idx", "[-.]idx") + r"(\.gz)?"  # Some archives unpack with a dot.
    found = sorted(
        p for p in folder.rglob("*ubyte*") if re.fullmatch(pattern, p.name) and p.is_file()
    )
    if not found:
        raise click.ClickException(f"{folder}: there is no {name}, {name}.gz or mnist.npz.")
    try:
        content = found[0].read_bytes()
        if content.startswith(b"\x1f\x8b"):  # Browsers may unpack a .gz file and keep its name.
            content = gzip.decompress(content)
        if len(content) < 4 or content[:3] != b"\0\0\x08":
            raise ValueError("it does not start as one")
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise click.ClickException(f"{found[0]}: not a whole IDX file ({error}).") from error


def resample(image: np.ndarray, matrix: np.ndarray, centre: np.ndarray = MIDDLE) -> np.ndarray:
    """The image whose pixel at `MIDDLE + offset` is this one's at `centre + matrix @ offset`."""
    return ndimage.affine_transform(image, matrix, centre - matrix @ MIDDLE, order=1)


def straighten(image: np.ndarray) -> np.ndarray:
    """Centre a digit, shear it so that its ink leans neither way, and bring it to a usual size."""
    ink = image.astype(np.float32)
    weights, places = ink.ravel() / max(ink.sum(), 1), np.indices(ink.shape).reshape(2, -1)
    centre = places @ weights
    down, across = places - centre[:, None]
    slant = weights @ (down * across) / max(weights @ down**2, 1e-9)
    spread = np.sqrt([weights @ down**2, weights @ (across - slant * down) ** 2])
    stretch = np.diag((spread / USUAL_SPREAD) ** EVENING)
    return resample(ink, np.array([[1, 0], [slant, 1]]) @ stretch, centre)


def vectors(images: np.ndarray) -> np.ndarray:
    """Straightened digits, as rows of length 1."""
    return normalize(np.array([straighten(image).ravel() for image in images]))


def sheared(X: np.ndarray, *, down: float = 0, across: float = 0) -> np.ndarray:
    """A transformation of our own: it takes rows of pixels, and returns a changed copy of each."""
    matrix = np.array([[1, down], [across, 1]])
    return np.array([resample(row.reshape(SIDE, SIDE), matrix).ravel() for row in X])


def edge_directions(X: np.ndarray) -> np.ndarray:
    """How much of the outline faces each of eight directions, in each of 7 x 7 blurred cells."""
    images = X.reshape(-1, SIDE, SIDE)
    down, across = (ndimage.correlate1d(images, [-1, 0, 1], axis) for axis in (1, 2))
    distances = np.arange(SIDE) - np.arange(1.5, SIDE, 4)[:, None]  # From each cell's middle.
    blur = np.exp(-((distances / CELL_BLUR) ** 2) / 2).astype(X.dtype)
    cells = []
    for angle in np.linspace(0, 2 * np.pi, 8, endpoint=False, dtype=X.dtype):
        along = np.cos(angle) * across + np.sin(angle) * down
        aside = np.cos(angle) * down - np.sin(angle) * across
        cells.append(blur @ np.maximum(along - np.abs(aside), 0) @ blur.T)
    return np.sqrt(np.hstack(cells).reshape(len(X), -1))


#: What the SVM sees of a digit.
FEATURES = {
    "Pixels": FunctionTransformer(),
    "Edge directions": FunctionTransformer(edge_directions),
}


def virtual_svm(features: FunctionTransformer) -> VirtualSVM:
    """Each support vector gets eight copies: four are shifted by a pixel, and four are sheared."""
    shears = [partial(sheared, down=by) for by in (-SHEAR, SHEAR)]
    shears += [partial(sheared, across=by) for by in (-SHEAR, SHEAR)]
    components = PCA(COMPONENTS, svd_solver="covariance_eigh")
    svm = make_pipeline(features, Normalizer(), components, KernelSVM(gamma=GAMMA, C=C))
    return VirtualSVM(svm, [*image_shifts((SIDE, SIDE)), *shears])


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--validate", is_flag=True, help="Test on the last sixth of the training digits.")
def main(folder: Path, validate: bool) -> None:
    images, labels = read_part(folder, "train")
    if validate:
        cut = len(labels) * 5 // 6
        test_images, test_labels = images[cut:], labels[cut:]
        images, labels = images[:cut], labels[:cut]
    else:
        test_images, test_labels = read_part(folder, "test")
    click.echo(f"Training on {len(labels):,} digits, and testing on {len(test_labels):,}.")
    X, unseen = vectors(images), vectors(test_images)
    for name, features in FEATURES.items():
        started = time.perf_counter()
        model = virtual_svm(features).fit(X, labels)
        click.echo(f"{name}, trained in {time.perf_counter() - started:.0f} s")
        for kind, svm in ("Plain", model.first_estimator_), ("Virtual", model.estimator_):
            errors = int((svm.predict(unseen) != test_labels).sum())
            click.echo(
                f"  {kind} SVM: {errors} errors ({errors / len(unseen):.2%}), "
                f"with {len(svm[-1].support_):,} support vectors"
            )


if __name__ == "__main__":
    main()
