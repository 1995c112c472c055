"""From what callers pass (arrays, lists, data frames with text or category columns) to float32 matrices and weights."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import assert_all_finite, check_array, validate_data

from ml._kernels.layout import MAX_FEATURES

Categories = dict[int, list[Any]]  # for each column of labels, by position: the labels, whose places are their values

_LABEL_TYPES = (nw.String, nw.Categorical, nw.Enum)


def _is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and nw.dependencies.is_into_dataframe(X)


def _label(value: Any) -> Any:
    """A label in a built-in type. Numbers stay numbers, since pandas turns 1 into 1.0 in a column with gaps."""
    return value if type(value) in (str, int, float, bool) else str(value)


def find_categories(X: Any) -> Categories:
    if not _is_frame(X):
        return {}
    return {
        position: sorted(map(_label, column.drop_nulls().unique().to_list()), key=str)
        for position, column in enumerate(nw.from_native(X, eager_only=True).iter_columns())
        if column.dtype in _LABEL_TYPES
    }


def _number_labels(X: Any, categories: Categories) -> Any:
    """The frame with each label replaced by its place, or by NaN if it has none."""
    frame = nw.from_native(X, eager_only=True)
    for position, labels in categories.items():
        column, places = frame[:, position], {label: place for place, label in enumerate(labels)}
        by_value = {value: places.get(_label(value)) for value in column.drop_nulls().unique().to_list()}
        numbers = np.array(list(map(by_value.get, column.to_list())), np.float32)
        frame = frame.with_columns(nw.new_series(column.name, numbers, backend=frame.implementation))
    return frame.to_native()


def to_matrix(estimator: Any, X: Any, categories: Categories, reset: bool) -> Any:
    """X as an array or a CSR matrix. Checks its columns against those of the fit, or with `reset` records them."""
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in "fd"
    wants_names = "feature_names_in_" in estimator.__dict__ and estimator._wants_names
    if is_plain and not categories and not wants_names:
        X = np.ascontiguousarray(X, np.float32)  # needs none of the checks that would take most of one row's time
    else:
        X = _convert(estimator, X, categories, reset)
    if reset:
        if X.shape[1] > MAX_FEATURES:
            raise ValueError(
                f"X has {X.shape[1]:,} features, but the limit is {MAX_FEATURES:,}. Keep fewer, with a vectorizer's "
                "max_features or min_df, or with SelectKBest."
            )
        estimator.n_features_in_ = X.shape[1]
    elif X.shape[1] != estimator.n_features_in_:
        expected = f"{type(estimator).__name__} is expecting {estimator.n_features_in_} features as input"
        raise ValueError(f"X has {X.shape[1]} features, but {expected}.")
    return X


def _convert(estimator: Any, X: Any, categories: Categories, reset: bool) -> Any:
    validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)  # the names alone
    if categories and not _is_frame(X):
        raise ValueError("The model was fitted on a data frame with columns of labels, so X must be a data frame too.")
    if categories and X.shape[1] > max(categories):
        X = _number_labels(X, categories)
    checks = {"accept_sparse": "csr", "dtype": np.float32, "order": "C", "ensure_all_finite": False}
    try:
        X = check_array(X, estimator=estimator, input_name="X", **checks)
    except (TypeError, ValueError) as error:
        if _is_frame(X):
            _refuse_odd_column(nw.from_native(X, eager_only=True), error)
        raise
    if issparse(X):
        X = csr_array(X, copy=True)
        X.sum_duplicates()
        assert_all_finite(X, allow_nan=True, input_name="X")
    return X


def _refuse_odd_column(frame: Any, error: Exception) -> None:
    """NumPy's own errors do not say which column it could not convert."""
    for column in frame.iter_columns():
        if column.dtype.is_temporal():
            remedy = "holds dates or times. Turn it into numbers, such as days since a date, or drop it"
        elif not (column.dtype.is_numeric() or column.dtype == nw.Boolean or _holds_numbers(column)):
            remedy = "must hold only numbers, or only text both when fitting and when predicting"
        else:
            continue
        raise ValueError(f"X's column {column.name!r} {remedy}.") from error


def _holds_numbers(column: Any) -> bool:
    try:
        return np.asarray(column.drop_nulls().to_list(), np.float64).ndim == 1
    except (TypeError, ValueError):
        return False


def has_several_columns(y: Any) -> bool:
    if issparse(y):
        raise ValueError("y is a sparse matrix, but must be dense: pass y.toarray().")
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def categorical_mask(estimator: Any, categories: Categories) -> np.ndarray:
    """Columns of labels, and those that `categorical_features` gives by position, name or mask."""
    n_features, chosen = estimator.n_features_in_, estimator.categorical_features
    mask = np.zeros(n_features, bool)
    mask[list(categories)] = True
    if chosen is None or (isinstance(chosen, str) and chosen == "from_dtype"):
        return mask
    chosen, names = np.asarray(chosen), getattr(estimator, "feature_names_in_", np.empty(0, object))
    if chosen.dtype.kind == "b" and chosen.shape == mask.shape:
        return mask | chosen
    known = names if chosen.dtype.kind in "OU" else np.arange(n_features)
    if chosen.ndim != 1 or chosen.dtype.kind == "b" or not np.isin(chosen, known).all():
        raise ValueError(
            f"categorical_features must be positions below {n_features}, names of X's columns or a mask of "
            f"{n_features} booleans, but is {estimator.categorical_features!r}."
        )
    mask[np.flatnonzero(np.isin(known, chosen))] = True
    return mask


def to_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight must have the shape ({n_rows},), one for each row, but has {weight.shape}.")
    return weight


def rescale_weights(weight: np.ndarray) -> np.ndarray:
    """Weights whose products neither overflow nor vanish. Scaling by a power of two changes no result."""
    if not np.isfinite(weight).all() or weight.min() < 0:
        raise ValueError(f"Sample and class weights must be finite and not negative, but one is {weight.min()}.")
    if not weight.any():
        raise ValueError("Every sample weight is zero: at least one must be positive.")
    exponent = np.frexp(weight.max())[1]
    return np.ldexp(weight, -exponent) if abs(exponent) > 10 else weight
