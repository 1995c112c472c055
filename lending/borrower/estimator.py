"""The models that answer a borrower, and the questions that they need answered."""

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending import tasks
from loanforest.lending.borrower.schemas import Values
from loanforest.lending.errors import NoModel, UserError
from loanforest.lending.modelling import features
from loanforest.lending.modelling.derived import compile_sql
from loanforest.lending.profile import Column, Known, Profile, Type, Use

UNMARKED_QUESTIONS = 6  # where the profile marks none, the form asks for this many of the weightiest inputs
_ESSENTIAL_ROLES = ("amount", "term", "income", "score")


@dataclass(frozen=True)
class Question:
    column: Column
    options: tuple[Any, ...]  # the only answers on offer; none for a number that is typed
    optional: bool


@dataclass(frozen=True, eq=False)
class Estimator:
    chance: Any  # the approval model or, without one, the quality model; or None
    grade: Any  # or None
    grade_damaged: bool = False

    @property
    def models(self) -> list[Any]:
        return [model for model in (self.chance, self.grade) if model]

    @property
    def lead(self) -> Any:
        """The model whose answer comes first, and is explained."""
        return self.chance or self.grade

    @property
    def profile(self) -> Profile:
        return self.lead.profile

    @property
    def lender(self) -> str:
        """Its name within a sentence."""
        return self.profile.name if self.profile.name != Profile.model_fields["name"].default else "the lender"

    @cached_property
    def questions(self) -> dict[str, Question]:
        """In the profile's order: what it marks with `ask` and the answer uses, and what the lead model must have."""
        profile = self.profile
        askable = {
            name: column
            for name, column in profile.columns.items()
            if column.known.rank < Known.PRICING.rank
            and not column.is_date
            and column.type is not Type.TEXT
            and (column.ask or not column.true_for)
        }
        read = self.sources(name for model in self.models for name in model.columns)
        marked = {name for name in read if name in askable and askable[name].ask}
        if not marked & set(self.sources(self.lead.columns)):
            ranked = features.columns_of(profile, (each["feature"] for each in self.lead.report["importances"]))
            marked |= set([name for name in self.sources(ranked) if name in askable][:UNMARKED_QUESTIONS])
        needed = set(self.sources(name for model in self.models for name in model.required))
        # The payment, and whether the amount is in reach, need these even if no model does.
        roles = profile.names("amount", "income", *["term"] * bool(self.grade))
        marked |= needed | {name for name in roles if profile.columns[name].ask}
        questions = [self._question(column, name in needed) for name, column in askable.items() if name in marked]
        return {each.column.name: each for each in questions if each.options or each.column.is_number}

    def _question(self, column: Column, needed: bool) -> Question:
        options: tuple[Any, ...] = column.choices
        if column.type is Type.FLAG:
            options = (True, False)
        elif column.type is Type.CATEGORY and not options:
            seen = (model.domain.categories.get(column.name) for model in self.models)
            options = tuple(sorted(next(filter(None, seen), ()), key=_natural))
        needed = needed or column.role in _ESSENTIAL_ROLES or column.use is Use.FORM
        # People know their own application, but may not know what their credit report says.
        return Question(
            column, options, column.blank_means_none or (column.known is Known.CREDIT_REPORT and not needed)
        )

    @cached_property
    def formulas(self) -> dict[str, tuple[list[str], Callable[[Values], Any]]]:
        """For each column that is worked out from the form: what it is made of, and how."""
        return {
            name: (pl.sql_expr(column.from_form).meta.root_names(), compile_sql(column.from_form))
            for name, column in self.profile.columns.items()
            if column.from_form and not column.ask
        }

    def sources(self, columns: Iterable[str]) -> list[str]:
        """What would have to be asked for these columns."""
        made_of = (self.formulas[name][0] if name in self.formulas else [name] for name in columns)
        return list(dict.fromkeys(name for names in made_of for name in names))

    def complete(self, values: Values) -> dict[str, Any]:
        """The answers and what follows from them. Any may be an array of alternatives."""
        known = {name for name, value in values.items() if value is not None}
        worked_out = {name: work(values) for name, (parts, work) in self.formulas.items() if known.issuperset(parts)}
        given = {**values, **worked_out}
        return given | {name: False for name, source in self._code_flags.items() if given.get(source) is not None}

    @cached_property
    def _code_flags(self) -> dict[str, str]:
        """Flags for the codes that a column of numbers may hold, such as "Exempt". A borrower's figure is not one."""
        columns = self.profile.columns
        sources = ((name, source) for name, column in columns.items() if column.true_for for source in column.headings)
        return {name: source for name, source in sources if source in columns and columns[source].is_number}

    def merit(self, values: Values) -> np.ndarray:
        """What a borrower wants more of: the chance or, without one, the likely grade counted downwards."""
        answers = self.lead.answers(self.complete(values))
        if self.lead.task == "grade":
            return -np.rint(answers)
        return answers if self.lead.task == "approval" else 1 - answers

    def deciles(self, name: str) -> np.ndarray | None:
        """Among the loans made, from the lowest value to the highest."""
        return next((np.asarray(model.deciles[name]) for model in self.models if name in model.deciles), None)

    def typical(self, name: str) -> Any:
        return next((found for model in self.models if (found := model.typical.get(name)) is not None), None)

    def seen(self, name: str) -> tuple[float, float] | None:
        return next((model.domain.ranges[name] for model in self.models if name in model.domain.ranges), None)

    def role(self, role: str, values: Values) -> Any:
        """The answer to the question that has this role, or None."""
        return next(map(values.get, self.profile.names(role)), None)

    def max_amount(self, values: Values) -> float:
        """Next to no loan was larger than this, against the borrower's income."""
        ratio = next(filter(None, (model.max_amount_to_income for model in self.models)), None)
        income = self.role("income", values)
        return math.inf if ratio is None or income is None else ratio * income


def current_estimator() -> Estimator:
    """Raises NoModel if no model can answer a borrower, and UserError if the one that should is damaged."""
    chance = _if_any("approval") or _if_any("quality")
    try:
        return _estimator(chance, _if_any("grade") if chance else tasks.current("grade"), False)
    except UserError:
        if chance is None:
            raise
        return _estimator(chance, None, True)


_estimator = lru_cache(maxsize=1)(Estimator)


def _if_any(task: str) -> Any:
    try:
        return tasks.current(task)
    except NoModel:
        return None


def _natural(category: str) -> tuple[int, str]:
    """Codes sort as numbers, before words."""
    return (int(category) if category.isdecimal() else sys.maxsize, category.casefold())
