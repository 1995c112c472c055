"""A format-1 grade model: three stacks of an ordinal regression and a forest on its errors.

A row goes to the stack that fits what it has: everything, only what a borrower types, or no credit score.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from loanforest.lending.lendingclub.format1 import feature_name, parts
from loanforest.lending.modelling.additive import Additive
from loanforest.lending.modelling.learner import Learner
from loanforest.lending.profile import Known, built_in_profile
from ml.predictor import Predictor

FOREST_SHARE = 0.7


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    full, profile = state["stacks"]["full"], built_in_profile()
    names = list(map(feature_name, full["encoder"]["feature_names"]))
    stacks = {
        name: {
            "columns": [full["encoder"]["feature_names"].index(each) for each in old["encoder"]["feature_names"]],
            "additive": parts.additive(old["additive"]),
            "forest": old["forest"],
        }
        for name, old in state["stacks"].items()
    }
    reported = {"credit_age", *(name for name, each in profile.columns.items() if each.known is Known.CREDIT_REPORT)}
    learner = {
        "stacks": stacks,
        "score_columns": [j for j, name in enumerate(names) if name == "credit_score"],
        "report_columns": [j for j, name in enumerate(names) if name in reported],
    }
    pipeline = parts.pipeline("grade", full["encoder"], learner, parts.typical(full["encoder"], full["additive"]))
    pricing = state["pricing"] | {"n_grades": len(profile.grades)}
    return parts.model(state, pipeline, "amount", "term", "income", "dti") | {"pricing": pricing}


@dataclass(frozen=True)
class Stacks(Learner):
    stacks: dict[str, tuple[list[int], Additive, Predictor]]
    score_columns: list[int]
    report_columns: list[int]

    def score(self, X: np.ndarray) -> np.ndarray:
        scored, reported = (~np.isnan(X[:, each]).all(axis=1) for each in (self.score_columns, self.report_columns))
        index = np.empty(len(X))
        for name, rows in {"full": scored & reported, "typed": scored & ~reported, "no_score": ~scored}.items():
            if rows.any():
                columns, additive, forest = self.stacks[name]
                own = X[np.ix_(rows, columns)]
                first = additive.score(own)
                index[rows] = first + FOREST_SHARE * forest.predict(np.column_stack([own, first]))
        return index

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        stacks = {
            name: (each["columns"], Additive.from_state(each["additive"]), Predictor.from_state(each["forest"]))
            for name, each in state["stacks"].items()
        }
        return cls(stacks, state["score_columns"], state["report_columns"])
