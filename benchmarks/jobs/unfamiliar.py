"""Whether a model notices documents, and whole inputs, that are unlike its training data."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import strangers as strange
from benchmarks.corpora import Part, banking, newsgroups, reuters
from benchmarks.harness import Cost, Row, job, timed
from textsvm import TextClassifier

#: The labels that are left out differ from those on which the constants were chosen.
_SEED = 0
_SAMPLES, _SAMPLE_SIZE = 20, 300


@job
def strangers() -> Iterator[Row]:
    """Unfamiliar documents.

    `auto` is trained on Banking77 without a seeded quarter of its labels. Usual documents are the
    test queries of the other labels. *Marked* is by the model's own cut; *at 5%*, the cut is moved
    to mark just 5% of the usual ones, as is that of the best probability. Other languages are
    NLTK's `udhr` in twelve of them, cut into runs of 12 words; posts are from 20 Newsgroups. The
    times are of scoring and marking.
    """
    train, test = banking().train, banking().test
    known = train.take(np.flatnonzero(~strange.is_left_out(train, _SEED)))
    left_out = strange.is_left_out(test, _SEED)
    usual = test.take(np.flatnonzero(~left_out)).texts
    groups = {
        "in other languages": strange.other_languages(),
        "posts": newsgroups().test.sample(500).texts,
        "of left-out labels": test.take(np.flatnonzero(left_out)).texts,
    }
    for kind in strange.KINDS:
        model = strange.fit(kind, known).model_
        cost = timed(partial(model.assess, usual), 1)
        note = f"{cost.result.unfamiliar.mean():.1%} marked; goal: about 5%"
        yield Row(kind, f"{len(usual):,} usual queries", cost, note=note)
        usual_signs = strange.fit_and_probability(model, usual)
        for name, texts in groups.items():
            signs = strange.fit_and_probability(model, texts)
            ours, plain = map(strange.caught, usual_signs, signs)
            goal = plain + (1 - plain) / 5 if name == "of left-out labels" else 0.95
            cost = timed(partial(model.assess, texts), 1)
            note = (
                f"{cost.result.unfamiliar.mean():.1%} marked; at 5%, {ours:.1%}, against "
                f"{plain:.1%} by the best probability; goal: {goal:.1%}{_missed(ours < goal)}"
            )
            yield Row(kind, f"{len(texts):,} {name}", cost, note=note)


@job
def drift() -> Iterator[Row]:
    """The drift notice.

    `auto` is given 20 seeded samples of 300 test documents: as they are, and with a tenth replaced
    by the strangers of the job `strangers`. The time is of `predict_frame` on one sample.
    """
    queries, stories = banking(), reuters()
    models = [(kind, queries, strange.banking_model(kind)) for kind in strange.KINDS]
    models.append(("Words alone", stories, strange.fit("Words alone", stories.train)))
    mixed_in = {
        "other languages": strange.other_languages(),
        "posts": newsgroups().test.sample(500).texts,
    }
    for kind, split, model in models:
        notices, cost = _notices(model, split.test, [])
        note = f"silent on {_SAMPLES - notices} of {_SAMPLES}; goal: 19{_missed(notices > 1)}"
        yield Row(kind, split.name, cost, note=note)
        for name, texts in mixed_in.items():
            notices, cost = _notices(model, split.test, texts)
            note = f"speaks on {notices} of {_SAMPLES}; goal: 19{_missed(notices < 19)}"
            yield Row(kind, f"{split.name}, a tenth {name}", cost, note=note)


def _notices(model: TextClassifier, test: Part, others: list[str]) -> tuple[int, Cost]:
    """On how many samples the notice is given, with a tenth from `others` if there are any."""
    chance, replaced = np.random.default_rng(0), _SAMPLE_SIZE // 10 if others else 0
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        for _ in range(_SAMPLES):
            texts = test.take(chance.permutation(len(test.texts))[replaced:_SAMPLE_SIZE]).texts
            texts += [others[i] for i in chance.permutation(len(others))[:replaced]]
            cost = timed(partial(model.predict_frame, texts), 1)
    return sum("differ from the training data" in str(each.message) for each in given), cost


def _missed(is_missed: bool) -> str:
    return ", missed" if is_missed else ""
