"""The virtual SVM on MNIST's handwritten digits, after DeCoste and Schölkopf (2002).

    python examples/mnist.py FOLDER

FOLDER holds the four standard files (train-images-idx3-ubyte and so on, gzipped or not), or
mnist.npz. Nothing is downloaded. docs/kernels.md says how the settings were chosen.
"""

import gzip
import re
import time
from pathlib import Path

import click
import numpy as np
from scipy import ndimage
from sklearn.preprocessing import normalize

from textsvm import KernelSVM, VirtualSVM, image_shifts

SIDE = 28
SVM = KernelSVM(gamma=4, C=10)
BLUR = 0.0
#: The paper's twelve shifts: to each neighbouring pixel, and by two pixels along each axis.
TRANSFORMATIONS = image_shifts((SIDE, SIDE), distance=2)


def read_part(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and labels of the part "train" or "test"."""
    if (folder / "mnist.npz").is_file():
        with np.load(folder / "mnist.npz") as arrays:
            return arrays[f"x_{part}"], arrays[f"y_{part}"]
    prefix = "train" if part == "train" else "t10k"
    images = _read_idx(folder, f"{prefix}-images-idx3-ubyte")
    labels = _read_idx(folder, f"{prefix}-labels-idx1-ubyte")
    if images.shape != (len(labels), SIDE, SIDE):
        raise click.ClickException(f"{folder}: the {part} files are not one 28 x 28 image a label.")
    return images, labels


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
        content = gzip.decompress(content) if found[0].suffix == ".gz" else content
        if len(content) < 4 or content[:3] != b"\0\0\x08":
            raise ValueError("it does not start as one")
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, ValueError) as error:
        raise click.ClickException(f"{found[0]}: not a whole IDX file ({error}).") from error


def deslant(image: np.ndarray) -> np.ndarray:
    """Shear a digit so that its ink leans neither way, and centre it."""
    ink = image.astype(np.float32)
    weights, (rows, columns) = ink / max(ink.sum(), 1), np.indices(ink.shape)
    centre = np.array([(weights * rows).sum(), (weights * columns).sum()])
    down, across = rows - centre[0], columns - centre[1]
    slant = (weights * down * across).sum() / max((weights * down**2).sum(), 1e-9)
    shear = np.array([[1, 0], [slant, 1]])
    return ndimage.affine_transform(ink, shear, centre - shear @ ([(SIDE - 1) / 2] * 2), order=1)


def vectors(images: np.ndarray) -> np.ndarray:
    """Upright digits, as rows of length 1."""
    return normalize(np.array([deslant(image).ravel() for image in images]))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--plain", is_flag=True, help="Train only the plain SVM, which takes seconds.")
def main(folder: Path, plain: bool) -> None:
    (images, labels), (test_images, test_labels) = (read_part(folder, p) for p in ("train", "test"))
    X, unseen = vectors(images), vectors(test_images)

    def report(name: str, svm: KernelSVM) -> None:
        errors = int((svm.predict(unseen) != test_labels).sum())
        click.echo(
            f"{name}: {errors} errors in {len(unseen):,} ({errors / len(unseen):.2%}), "
            f"with {len(svm.support_):,} support vectors"
        )

    started, started_cpu = time.perf_counter(), time.process_time()
    if plain:
        report("Plain SVM", SVM.fit(X, labels))
    else:
        virtual = VirtualSVM(SVM, TRANSFORMATIONS).fit(X, labels)
        report("Plain SVM", virtual.first_estimator_)
        report("Virtual SVM", virtual.estimator_)
    seconds, cpu = time.perf_counter() - started, time.process_time() - started_cpu
    click.echo(f"Training and testing took {seconds:.0f} s ({cpu:.0f} s of processor time).")


if __name__ == "__main__":
    main()
