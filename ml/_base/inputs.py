"""From what callers pass (arrays, lists, data frames with text or category columns) to float32 matrices and weights."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import assert_all_finite, check_array, validate_data

from ml._kernels.layout import MAX_FEATURES

Categories = dict[int, list[Any]]  # for each column of labels, by position: the labels, whose places are their values

_LABEL_TYPES = (nw.String, nw.Categorical, nw.Enum)
NUMBERS_PER_WORD = 20  # with this many distinct numbers for each other text, a column looks like numbers with faults


def _is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and nw.dependencies.is_into_dataframe(X)


def _label(value: Any) -> Any:
    """A label in a built-in type. Numbers stay numbers, since pandas turns 1 into 1.0 in a column with gaps."""
    return value if type(value) in (str, int, float, bool) else str(value)


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _is_numeric_text(name: Any, labels: list[Any]) -> bool:
    """Whether text is numbers. A few words among many numbers are refused: neither reading of those is safe."""
    words = [label for label in labels if not _is_number(label)]
    if 0 < len(words) * NUMBERS_PER_WORD <= len(labels) - len(words):
        raise ValueError(
            f"X's column {name!r} holds numbers as text, but also {words[0]!r}. Replace that with a number or a "
            "missing value, or name the column in categorical_features if its values are labels."
        )
    return bool(labels) and not words


def find_categories(X: Any, categorical_features: Any = None) -> Categories:
    """The labels of each column that has them. As in scikit-learn, text that is all numbers is read as numbers,
    unless `categorical_features` lists its column.
    """
    if not _is_frame(X):
        return {}
    frame, categories = nw.from_native(X, eager_only=True), {}
    declared = _declared_mask(categorical_features, len(frame.columns), np.array(frame.columns, object))
    for position, column in enumerate(frame.iter_columns()):
        if column.dtype in _LABEL_TYPES:
            labels = sorted(map(_label, column.drop_nulls().unique().to_list()), key=str)
            if column.dtype != nw.String or declared[position] or not _is_numeric_text(column.name, labels):
                categories[position] = labels
    return categories


def _without_text(X: Any, categories: Categories) -> Any:
    """The frame with each label replaced by its place, or by NaN if it has none, and with numbers in text parsed."""
    frame = nw.from_native(X, eager_only=True)
    for position, dtype in enumerate(frame.schema.dtypes()):
        if position not in categories and dtype != nw.String:
            continue
        column = frame[:, position]
        values = column.drop_nulls().unique().to_list()
        if position in categories:
            places = {label: place for place, label in enumerate(categories[position])}
            by_value: dict[Any, Any] = {value: places.get(_label(value)) for value in values}
        elif all(map(_is_number, values)):
            by_value = {value: float(value) for value in values}
        else:
            continue  # to be refused with the other odd columns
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
    if _is_frame(X):
        X = _without_text(X, categories)
    checks = {"accept_sparse": "csr", "dtype": np.float32, "order": "C", "ensure_all_finite": False}
    try:
        X = check_array(X, estimator=estimator, input_name="X", **checks)
    except (TypeError, ValueError) as error:
        if _is_frame(X):
            _refuse_odd_column(nw.from_native(X, eager_only=True), error)
        raise
    if issparse(X):
        X = csr_array(X, dtype=np.float32, copy=True)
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
    names = getattr(estimator, "feature_names_in_", np.empty(0, object))
    mask = _declared_mask(estimator.categorical_features, estimator.n_features_in_, names)
    mask[list(categories)] = True
    return mask


def _declared_mask(declared: Any, n_features: int, names: np.ndarray) -> np.ndarray:
    mask = np.zeros(n_features, bool)
    if declared is None or (isinstance(declared, str) and declared == "from_dtype"):
        return mask
    chosen = np.asarray(declared)
    if chosen.dtype.kind == "b" and chosen.shape == mask.shape:
        return mask | chosen
    known = names if chosen.dtype.kind in "OU" else np.arange(n_features)
    if chosen.ndim != 1 or chosen.dtype.kind == "b" or not np.isin(chosen, known).all():
        raise ValueError(
            f"categorical_features must be positions below {n_features}, names of X's columns or a mask of "
            f"{n_features} booleans, but is {declared!r}."
        )
    mask[np.flatnonzero(np.isin(known, chosen))] = True
    return mask


def monotonic_signs(estimator: Any, categorical: np.ndarray) -> np.ndarray:
    """`monotonic_cst` as 1, 0 or -1 for each feature. A dict gives them by name."""
    signs, names = estimator.monotonic_cst, list(getattr(estimator, "feature_names_in_", ()))
    if isinstance(signs, dict):
        if not set(signs) <= set(names):
            raise ValueError(f"monotonic_cst must be keyed by the names of X's columns, but is {signs!r}.")
        signs = [signs.get(name, 0) for name in names] if signs else None
    signs = np.zeros(len(categorical), np.int8) if signs is None else np.array(signs, np.int8)
    if signs.shape != categorical.shape:
        raise ValueError(f"monotonic_cst must have {len(categorical)} values, one per feature, but has {len(signs)}.")
    for feature in np.flatnonzero(categorical & (signs != 0)):
        name = repr(names[feature]) if names else feature
        raise ValueError(f"monotonic_cst must be 0 for column {name}: categories have no order.")
    return signs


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
