"""How much each input matters."""

from collections.abc import Iterable

import numpy as np

from loanforest.lending.modelling import features
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.reports import Measured


def ranked(profile: Profile, names: Iterable[str], values: Iterable[float]) -> list[Measured]:
    pairs = zip(names, values, strict=True)
    found = [Measured(feature=name, label=features.label(profile, name), value=float(value)) for name, value in pairs]
    return sorted(found, key=lambda item: -item["value"])


def importances(profile: Profile, names: Iterable[str], values: np.ndarray) -> list[Measured]:
    """Shares that sum to 1, the largest first."""
    values = np.maximum(values, 0)
    return ranked(profile, names, values / (values.sum() or 1))
