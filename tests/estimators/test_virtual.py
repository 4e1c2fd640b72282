import gzip
import runpy
from operator import methodcaller
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import ndimage, sparse
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from textsvm import KernelSVM, LinearSVM, TextSVMError, TextVectorizer, VirtualSVM, image_shifts

DIGITS = load_digits()
#: With a border, so that no shift cuts a digit.
X, Y = np.pad(DIGITS.images, [(0, 0), (1, 1), (1, 1)]).reshape(-1, 100), DIGITS.target
SHIFTS = image_shifts((10, 10))
_EXEMPT = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")],
    "KernelSVM is exempt",
)


unchanged = methodcaller("copy")


@parametrize_with_checks([VirtualSVM(None, (unchanged,))], expected_failed_checks=lambda _: _EXEMPT)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame, np.ndarray.tolist])
def test_it_learns_to_ignore_shifts(form):
    model = VirtualSVM(KernelSVM(gamma=0.001, C=10), SHIFTS).fit(form(X[:300]), Y[:300])
    shifted = form(SHIFTS[1](X[300:600]))
    assert model.first_estimator_.score(shifted, Y[300:600]) < 0.6
    assert model.score(shifted, Y[300:600]) > 0.8
    assert model.support_.tolist() == sorted(model.first_estimator_.support_)


@pytest.mark.parametrize(
    "svm",
    [
        KernelSVM(gamma=0.001),
        LinearSVM(C=0.01, tol=1e-6),
        make_pipeline(Normalizer(), KernelSVM(gamma=2)),
    ],
)
@pytest.mark.parametrize("y", [Y, Y == 3, np.column_stack([Y < 5, Y % 2])])
def test_the_support_vectors_alone_give_the_same_machine(svm, y):
    model = VirtualSVM(svm).fit(X[:300], y[:300], sample_weight=1 + np.arange(300) % 2)
    assert len(model.support_) < 300
    expected = model.first_estimator_.decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=0.02)


def test_texts_can_be_transformed_in_front_of_a_pipeline(tickets):
    def in_french(texts):
        return [text.lower().replace("parcel", "colis") for text in texts]

    model = VirtualSVM(make_pipeline(TextVectorizer(), LinearSVM()), [in_french]).fit(*tickets)
    assert model.predict(["colis"]) == ["shipping"]
    assert model.decision_function(["colis"]).max() > 0


def test_shifts_are_scipys():
    images = np.arange(1, 25).reshape(2, 3, 4)
    shifts = image_shifts((3, 4), distance=2)
    assert len(shifts) == 12 and len(SHIFTS) == 4
    for shift in shifts:
        expected = ndimage.shift(images, (0, shift.down, shift.right), order=0)
        assert np.array_equal(shift(images.reshape(2, 12)), expected.reshape(2, 12))


@pytest.mark.parametrize(
    ("transformations", "message"),
    [
        (unchanged, "a list of functions"),
        ([lambda samples: samples[1:]], "one changed copy of each"),
        (image_shifts((8, 8)), "rows of 64 values"),
    ],
)
def test_a_bad_transformation_is_named(transformations, message):
    with pytest.raises(TextSVMError, match=message):
        VirtualSVM(None, transformations).fit(X[:50], Y[:50])


def test_the_mnist_example_reads_the_standard_files(tmp_path):
    main = runpy.run_path(Path(__file__).parents[2] / "examples" / "mnist.py")["main"]
    assert "there is no train-images" in CliRunner().invoke(main, [str(tmp_path)]).output
    images = ndimage.zoom(DIGITS.images[:150] * 15, (1, 2.5, 2.5), order=1)
    images = np.pad(images, [(0, 0), (4, 4), (4, 4)])
    for name, array in [
        ("train-images-idx3-ubyte.gz", images[:100]),
        ("train-labels-idx1-ubyte.gz", Y[:100]),
        ("t10k-images.idx3-ubyte", images[100:]),
        ("t10k-labels-idx1-ubyte", Y[100:150]),
    ]:
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        content = header + array.astype(np.uint8).tobytes()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    result = CliRunner().invoke(main, [str(tmp_path)])
    assert result.exit_code == 0
    assert int(result.output.split("Virtual SVM: ")[1].split()[0]) <= 8
    (tmp_path / name).write_bytes(content[:-1])
    assert "not a whole IDX file" in CliRunner().invoke(main, [str(tmp_path)]).output
    np.savez(tmp_path / "mnist.npz", images=images)
    assert "x_train and y_train" in CliRunner().invoke(main, [str(tmp_path)]).output
