"""scikit-learn's common checks of an estimator, with the game on."""

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from competitive_sklearn import CompetitiveRandomizedSearchCV

from .comparing import small

OPTIONS = {"cv": 2, "n_resamples": 2, "error_score": "raise"}


def excuses(search):
    if isinstance(search.estimator, Ridge):
        reason = "as in GridSearchCV: Ridge takes a column of targets without a warning"
        return {"check_supervised_y_2d": reason}
    return {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        small(Ridge(), {"alpha": [0.1, 1.0]}, **OPTIONS),
        CompetitiveRandomizedSearchCV(
            LogisticRegression(), {"C": [0.1, 1.0]}, n_iter=1, random_state=0, **OPTIONS
        ),
    ],
    expected_failed_checks=excuses,
)
def test_common_check(estimator, check):
    check(estimator)
