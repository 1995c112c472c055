"""X in the forms that the grower reads: codes, offsets within bins, and lists for features that are mostly 0.

Which form a feature takes depends on its values alone, so a dense and a sparse matrix give the same trees.
"""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ml._kernels import binning, sparse
from ml._kernels.binning import Bins
from ml._kernels.growing.offsets import rank_column, rank_columns
from ml._kernels.layout import CHUNK, CODES

RARE = 16  # a feature is listed if at most one row in this many is not 0
WIDE = 1024  # with more features than this, listed ones have no column of codes, so memory follows the non-zeros


def encode_features(
    bins: Bins, X: Any, y: np.ndarray, rows: np.ndarray, n_threads: int, own_bins: bool
) -> dict[str, np.ndarray]:
    """The fields of `Table` that describe X, of which only `rows` count. `own_bins`: they were found for these rows."""
    n_rows, n_features = X.shape
    is_dense, list_only = isinstance(X, np.ndarray), np.zeros(n_features, bool)
    if n_features > WIDE:
        list_only = RARE * (np.count_nonzero(X, axis=0) if is_dense else X.count_nonzero(axis=0)) <= n_rows
    zero_code, stored = binning.encode(bins, np.zeros((1, n_features), np.float32))[0], np.flatnonzero(~list_only)
    if list_only.any():
        codes = sparse.encode_any(bins.of(stored), X.take(stored, axis=1) if is_dense else X[:, stored], n_threads)
        features, listed_rows, listed_codes, values = _list_values(bins, X, np.flatnonzero(list_only), zero_code)
    else:
        codes = sparse.encode_any(bins, X, n_threads)
        features, listed_rows, listed_codes = _list_codes(codes, zero_code)
    starts = np.searchsorted(features, np.arange(n_features + 1))

    # A feature with few bins has one for each value.
    many = ~bins.categorical & (np.isfinite(bins.edges[:, CODES // 2]) | (not own_bins))
    ranked, zoom_span = np.flatnonzero(many & ~list_only), np.zeros(n_features, np.float32)
    y = y - y[rows[0]]
    y = (y / (max(y.max(), -y.min()) or 1)).astype(np.float32)
    offsets, zoom_span[ranked] = rank_columns(bins, X if is_dense else X.tocsc(), y, rows, ranked, n_threads)
    listed_offsets, counted = np.zeros(len(listed_rows), np.uint16), np.zeros(n_rows, bool)
    counted[rows] = True
    for feature in np.flatnonzero(many & list_only):
        own = slice(starts[feature], starts[feature + 1])
        chosen = np.flatnonzero(counted[listed_rows[own]]).astype(np.uint32)
        zoom_span[feature] = rank_column(
            values[own], y[listed_rows[own]], chosen, bins.edges[feature], listed_offsets[own]
        )
    return {
        "codes": np.vstack([codes, np.zeros((CHUNK, codes.shape[1]), np.uint8)]) if codes.shape[1] < CHUNK else codes,
        "code_column": _places(stored, n_features),
        "zoom_span": zoom_span,
        "offsets": offsets,
        "offset_column": _places(ranked, n_features),
        "list_only": list_only,
        "zero_code": zero_code,
        "listed_starts": starts,
        "listed_rows": listed_rows.astype(np.uint32),
        "listed_codes": listed_codes,
        "listed_offsets": listed_offsets,
    }


def _places(features: np.ndarray, n_features: int) -> np.ndarray:
    places = np.zeros(n_features, np.uint32)
    places[features] = np.arange(len(features))
    return places


def _list_values(bins: Bins, X: Any, features: np.ndarray, zero_code: np.ndarray) -> tuple[np.ndarray, ...]:
    """The feature, row, code and value of each entry that is not coded as 0 is: by feature, then by row."""
    entries = csc_array(X[:, features]).tocoo()
    columns = features[entries.col]
    codes = sparse.encode_entries(bins, columns, entries.data)
    kept = codes != zero_code[columns]
    return columns[kept], entries.row[kept], codes[kept], entries.data[kept]


def _list_codes(codes: np.ndarray, zero_code: np.ndarray) -> tuple[np.ndarray, ...]:
    """The feature, row and code of the same entries, for the features that a sample of rows shows to be rare."""
    sample = codes[:: 1 + len(codes) // 2000]
    rare = RARE * np.count_nonzero(sample != zero_code, axis=0) <= len(sample)
    places = np.flatnonzero((codes != zero_code) & rare) if rare.any() else np.empty(0, np.intp)
    places = places[np.argsort((places % len(rare)).astype(np.uint16), kind="stable")]
    return places % len(rare), places // len(rare), codes.ravel()[places]
