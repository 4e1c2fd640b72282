import math

import pytest
from pydantic import ValidationError

from textsvm.config.model_settings import ModelSettings


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gamma": 1}, "means nothing for the linear kernel"),
        ({"kernel": "rbf", "degree": 3}, "means nothing for the rbf kernel"),
        ({"kernel": [{"kernel": "rbf", "coef0": 1}]}, "means nothing for the rbf kernel"),
        ({"kernel": [{"kernel": "rbf"}], "gamma": 1}, "Move it into a term"),
        ({"kernel": [{"kernel": "rbf", "weight": 0}]}, "greater than 0"),
        ({"kernel": "rbf", "gamma": math.inf}, "finite"),
        ({"kernel": "rbf", "penalty": "l1"}, "needs the linear kernel"),
        ({"loss": "hinge", "penalty": "l1"}, "squared_hinge"),
        ({"C": math.inf, "penalty": "l1"}, "infinite C"),
        ({"C": math.inf, "learner": "logistic_regression"}, "infinite C"),
        ({"learner": "perceptron", "kernel": "rbf"}, "nothing for the learner perceptron"),
        ({"epochs": 5}, "nothing for the learner svm"),
    ],
)
def test_a_combination_that_means_nothing_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        ModelSettings(**keys)


@pytest.mark.parametrize(
    ("keys", "smo"),
    [
        ({}, False),
        ({"learner": "perceptron", "C": 3}, False),
        ({"C": math.inf}, True),
        ({"kernel": "poly", "degree": 3}, True),
        ({"kernel": [{"kernel": "linear"}, {"kernel": "rbf", "weight": 2}]}, True),
    ],
)
def test_settings_choose_their_solver_and_survive_a_round_trip(keys, smo):
    settings = ModelSettings(**keys)
    assert settings.uses_smo == smo
    assert ModelSettings.model_validate_json(settings.model_dump_json()) == settings
