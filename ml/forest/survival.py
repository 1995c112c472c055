"""A random survival forest with competing risks: log-rank splits, and an Aalen-Johansen estimate in each leaf.

With one cause that is one minus the Kaplan-Meier curve. A leaf keeps only the times at which its curve jumps, so
memory grows with the rows and not with the number of distinct times.
"""

from typing import Any

import numpy as np

from ml._base.docstrings import documented
from ml._kernels.compiling import kernel
from ml._kernels.layout import EVENT, TreeParams
from ml._kernels.predicting.inference import Leaves
from ml._kernels.trees import Trees, require
from ml.forest.regression import LeafValuesMixin
from ml.metrics import concordance_index

MAX_CAUSES = 16


class StepFunction:
    """A curve that is `start` before `x[0]`, and `y[i]` from `x[i]` until the next time. Call it with times."""

    def __init__(self, x: np.ndarray, y: np.ndarray, start: float) -> None:
        self.x, self.y, self.start = x, y, start
        self.domain = (0.0, float(x[-1]))  # the times that the data covers; later ones get the last value

    def __call__(self, times: Any) -> Any:
        return np.append(self.start, self.y)[np.searchsorted(self.x, times, side="right")]

    def __repr__(self) -> str:
        return f"StepFunction(x={self.x!r}, y={self.y!r})"


@documented
class RandomSurvivalForest(LeafValuesMixin):
    """A random survival forest with competing risks: log-rank trees on bootstrap samples.

    `y` is a structured array of (event, time). The event is a boolean, or an integer: 0 for censored, 1 for the event
    of interest, 2 and up for competing events. Curves have a value for each of `unique_times_`. `predict`
    gives a risk score, and `predict_survival_function` and `predict_cumulative_incidence` give curves.
    """

    criterion = "log_rank"
    _saved = ("unique_times_", "n_causes_")
    min_events_leaf: int
    cause_weights: Any
    low_memory: bool = False  # taken for scikit-survival's sake: curves are worked out only when asked for

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float = 3,
        min_events_leaf: int = 0,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        cause_weights: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        categorical_features: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        low_memory: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._store_params(locals())

    def _truth(self, y: Any) -> np.ndarray:
        """(rows, 2): event and time."""
        y = np.asarray(y)
        if y.ndim != 1 or len(y.dtype.names or ()) != 2 or any(y.dtype[i].kind not in "biuf" for i in range(2)):
            raise ValueError("y must be a structured array with two fields: the event, then the time.")
        event, time = (y[name].astype(np.float64) for name in y.dtype.names or ())
        if y.dtype[0].kind == "f" or not np.isin(event, np.arange(MAX_CAUSES + 1)).all():
            raise ValueError(f"y's first field, the event, must be boolean or an integer from 0 to {MAX_CAUSES}.")
        if not np.isfinite(time).all() or (time < 0).any():
            raise ValueError("y's second field, the time, must be finite and not negative.")
        return np.column_stack((event, time))

    def _read_target(self, y: Any) -> np.ndarray:
        event, time = self._truth(y).T
        if not event.any():
            raise ValueError("Every row of y is censored: there is no event to learn from.")
        self.unique_times_, time_index = np.unique(time, return_inverse=True)
        self.n_causes_ = max(int(event.max()), np.size(self.cause_weights))
        return time_index * (self.n_causes_ + 1) + event

    def _configure(self, params: TreeParams, target: np.ndarray, weight: np.ndarray) -> tuple[TreeParams, np.ndarray]:
        if self.min_weight_fraction_leaf:
            raise ValueError(
                "min_weight_fraction_leaf must be 0 for survival: give min_samples_leaf a fraction instead."
            )
        causes = np.ones(self.n_causes_) if self.cause_weights is None else np.array(self.cause_weights, np.float64)
        if causes.shape != (self.n_causes_,) or not (np.isfinite(causes).all() and causes.min() >= 0 < causes.max()):
            wanted = f"{self.n_causes_} numbers, one for each cause, none negative and not all zero"
            raise ValueError(f"cause_weights must be {wanted}, but is {self.cause_weights!r}.")
        own = {"n_outputs": self.n_causes_, "min_events": int(self.min_events_leaf), "cause_weights": causes}
        return params._replace(target=EVENT, **own), weight  # type: ignore[arg-type]

    def _make_leaves(self, voting: str) -> Leaves:
        """Each leaf's risk: its cumulative incidence of cause 1, summed over the times."""
        times, arrays = self.unique_times_, self._trees.arrays
        require(times.ndim == 1 and len(times) and (np.diff(times) > 0).all(), "the times are out of order")
        require(isinstance(self.n_causes_, int) and 1 <= self.n_causes_ <= MAX_CAUSES, "the causes are miscounted")
        n_labels = len(times) * (self.n_causes_ + 1)
        require(len(arrays.tally_label) and arrays.tally_label.max() < n_labels, "a leaf has an unknown time")
        return Leaves(_estimate(self._trees, len(times), self.n_causes_, hazard=False, keep=False)[1])

    def _jumps(self, hazard: bool = False) -> Leaves:
        """The jumps of each leaf's incidence or cumulative hazard, worked out when first wanted."""
        key = "hazard" if hazard else "incidence"
        if key not in self._derived:
            self._derived[key] = _estimate(self._trees, len(self.unique_times_), self.n_causes_, hazard, keep=True)[0]
        return self._derived[key]

    def _accumulate(self, jumps: np.ndarray) -> np.ndarray:
        """From (..., causes * times) jumps to (..., causes, times) curves, in place."""
        curves = jumps.reshape(*jumps.shape[:-1], self.n_causes_, len(self.unique_times_))
        return np.cumsum(curves, axis=-1, out=curves)

    def _mean_curves(self, X: Any, hazard: bool = False) -> np.ndarray:
        X = self._matrix(X)
        return self._accumulate(self._mean_of(self._jumps(hazard), X))

    def _as_functions(self, curves: np.ndarray, start: float) -> np.ndarray:
        return np.array([StepFunction(self.unique_times_, curve, start) for curve in curves])

    def predict(self, X: Any) -> np.ndarray:
        """A risk score, higher for an earlier or likelier event: cause 1's incidence summed over `unique_times_`."""
        return self._average(X)[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance of `predict` with y."""
        event, time = self._truth(y).T
        return concordance_index(event, time, self.predict(X))

    def predict_cumulative_incidence(self, X: Any) -> np.ndarray:
        """(rows, causes, times): the chance that each cause has struck by each time."""
        return self._mean_curves(X)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """The chance that no event of any cause has happened: a step function per row, or (rows, times)."""
        survival = np.maximum(1 - self._mean_curves(X).sum(axis=1), 0)
        return survival if return_array else self._as_functions(survival, 1.0)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """The mean Nelson-Aalen hazard of all causes together: a step function per row, or (rows, times)."""
        hazard = self._mean_curves(X, hazard=True).sum(axis=1)
        return hazard if return_array else self._as_functions(hazard, 0.0)

    def predict_tree_incidence(self, X: Any) -> np.ndarray:
        """(rows, trees, causes, times): what each tree says."""
        reached = self.apply(X)
        return self._accumulate(self._jumps().dense(reached))

    def predict_band(self, X: Any, coverage: float = 0.9, cause: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper edge, each (rows, times), of the band that holds `coverage` of the trees' curves.

        The curves are of survival, or of the incidence of `cause`. The band shows how far the trees disagree: it is
        not a confidence interval for their mean.
        """
        reached = self.apply(X)
        if not 0 < coverage <= 1:
            raise ValueError(f"coverage must be in (0, 1], but is {coverage!r}.")
        if cause is not None and cause not in range(1, self.n_causes_ + 1):
            raise ValueError(f"cause must be None or from 1 to {self.n_causes_}, but is {cause!r}.")
        band = np.empty((2, len(reached), len(self.unique_times_)))
        block = max(1, 4_000_000 // (len(self._trees) * self._jumps().width))  # every tree's curve is a lot to hold
        for start in range(0, len(reached), block):
            incidence = self._accumulate(self._jumps().dense(reached[start : start + block]))
            curves = np.maximum(1 - incidence.sum(axis=2), 0) if cause is None else incidence[:, :, cause - 1]
            band[:, start : start + block] = np.quantile(curves, [(1 - coverage) / 2, (1 + coverage) / 2], axis=1)
        return band[0], band[1]

    def leaf_incidence(self) -> np.ndarray:
        """(leaves, causes, times), with the leaves numbered as by `apply`."""
        leaves = np.arange(self.n_leaves_)
        return self._accumulate(self._jumps().dense(leaves))

    def oob_cumulative_incidence(self, X: Any) -> np.ndarray:
        """(rows, causes, times) for the training rows, each from the trees that never saw it; NaN if there are none."""
        X = self._training_matrix(X)
        return self._accumulate(self._mean_of(self._jumps(), X, self._oob_bits()))

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, has_oob: np.ndarray) -> None:
        self.oob_prediction_ = means[:, 0]
        time_index, event = np.divmod(target[has_oob], self.n_causes_ + 1)
        self.oob_score_ = concordance_index(event, time_index, self.oob_prediction_[has_oob])

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return 1 - concordance_index(truth[:, 0], truth[:, 1], means[:, 0])


def _estimate(trees: Trees, n_times: int, n_causes: int, hazard: bool, keep: bool) -> tuple[Leaves, np.ndarray]:
    """Each leaf's jumps, if they are to be kept, and its risk. Tallies are stored narrow, so widened piece by piece."""
    arrays, starts = trees.arrays, trees.tally_starts()
    n_entries = len(arrays.tally_label) if keep else 0
    jumps = Leaves(np.empty(n_entries), starts, np.empty(n_entries, np.uint32), n_causes * n_times)
    risks = np.empty(len(starts) - 1)
    for first in range(0, len(risks), 65_536):
        piece = starts[first : first + 65_537]
        entries = slice(piece[0], piece[-1])
        columns, values = arrays.tally_label[entries].astype(np.uint32), arrays.tally_weight[entries].astype(np.float64)
        _tallies_to_jumps(piece - piece[0], columns, values, n_times, n_causes, hazard, risks[first:])
        if keep:
            jumps.columns[entries], jumps.values[entries] = columns, values
    return jumps, risks


@kernel
def _tallies_to_jumps(
    starts: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_times: int,
    n_causes: int,
    hazard: bool,
    risks: np.ndarray,
) -> None:
    """In place, each label becomes a column (cause, time) and its weight the jump there. Censoring is a jump of 0."""
    for leaf in range(len(starts) - 1):
        at_risk = 0.0
        for entry in range(starts[leaf], starts[leaf + 1]):
            at_risk += weights[entry]
        surviving, risk, now, per_event, per_hazard = 1.0, 0.0, -1, 0.0, 0.0
        for entry in range(starts[leaf], starts[leaf + 1]):
            time = int(labels[entry] // np.uint32(n_causes + 1))
            event, weight = labels[entry] - time * (n_causes + 1), weights[entry]
            if time != now:  # all who leave at one time were at risk at that time
                now, per_hazard = time, 1 / max(at_risk, weight)
                per_event = surviving * per_hazard
            jump = weight * per_event * (event > 0)
            labels[entry] = max(event - 1, 0) * n_times + time
            weights[entry] = weight * per_hazard * (event > 0) if hazard else jump
            risk += jump * (n_times - time) * (event == 1)
            surviving = max(surviving - jump, 0.0)
            at_risk -= weight
        risks[leaf] = risk
