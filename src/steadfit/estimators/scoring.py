"""A score for model selection that bad rows in the held-out fold cannot decide."""

from __future__ import annotations

from typing import Any

from sklearn.metrics import make_scorer

from steadfit.errors import DataError
from steadfit.estimators.inputs import as_vector
from steadfit.fitting.penalty.validation import prediction_loss


def robust_squared_error(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The mean squared error, with each error capped at three robust standard deviations of the errors.

    On normal errors it is the mean squared error to within 1%. `robust_scorer` is its negative as a
    scikit-learn scorer, for the `scoring` of `GridSearchCV` or `cross_val_score` with any regressor.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    float
        Lower is better.
    """
    y, prediction = as_vector("y_true", y_true), as_vector("y_pred", y_pred)
    weight = None if sample_weight is None else as_vector("sample_weight", sample_weight)
    for name, values in (("y_pred", prediction), ("sample_weight", weight)):
        if values is not None and len(values) != len(y):
            raise DataError(
                f"y_true has {len(y)} values but {name} has {len(values)}. Give one for each row."
            )
    return prediction_loss(y, prediction, weight)


robust_scorer = make_scorer(robust_squared_error, greater_is_better=False)
robust_scorer.__doc__ = "The negative of `robust_squared_error`, for scikit-learn's `scoring` parameter."
