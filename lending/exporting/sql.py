"""A scorecard as one query, in the SQL that PostgreSQL and SQLite share. It reads columns as `load` stores them."""

import numpy as np
import sqlglot
from sqlglot import exp

from loanforest.lending.errors import UserError
from loanforest.lending.exporting.table import bins, cards
from loanforest.lending.modelling import derived
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.pipeline import MIN_CHANCE
from loanforest.lending.modelling.scorecard import EVEN_ODDS, FACTOR, Characteristic, Scorecard
from loanforest.lending.profile import PAYMENT, Type
from loanforest.lending.tasks.pipeline_model import PipelineModel
from loanforest.models.connection import quoted

# What a derived input may use: these mean the same in polars and in both databases, and none can fail on a value.
_PORTABLE = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div),
    *(exp.Case, exp.If, exp.Nullif, exp.Coalesce, exp.Abs, exp.Extract, exp.Var, exp.And, exp.Or, exp.Not, exp.Is),
    *(exp.In, exp.Between, exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE),
)
_DATE_PARTS = {"YEAR": "1, 4", "MONTH": "6, 2", "DAY": "9, 2"}


def query(model: PipelineModel, table: str) -> str:
    """Every column of `table`, then `points`, then the chance under the name that `predict` gives it."""
    (card, encoder), *others = cards(model).values()
    points = _total(card, encoder)
    if others:
        priced = " OR ".join(f"{quoted(name)} IS NOT NULL" for name in model.switch)
        points = f"CASE WHEN {priced} THEN\n    {points}\n  ELSE\n    {_total(*others[0])}\n  END"
    name = "card_points" if "points" in map(str.lower, model.profile.stored) else "points"
    odds = f"{card.worse} * ({name} - {EVEN_ODDS!r}) / {FACTOR!r}"
    limit = float(np.log(1 / MIN_CHANCE - 1))
    return (
        f"-- Version {model.version} of the {model.task} scorecard. Percentages are in percent, and terms in months.\n"
        f"SELECT scored.*, CASE\n"
        f"    WHEN {odds} > {limit!r} THEN {MIN_CHANCE!r}\n"
        f"    WHEN {odds} < {-limit!r} THEN {1 - MIN_CHANCE!r}\n"
        f"    ELSE 1 / (1 + EXP({odds}))\n"
        f"  END AS {model.outputs[0]}\n"
        f"FROM (\n  SELECT book.*, {points} AS {name}\n"
        f"  FROM {'.'.join(map(quoted, table.split('.')))} AS book\n) AS scored;\n"
    )


def _total(card: Scorecard, encoder: Encoder) -> str:
    return "\n    + ".join([str(card.base), *(_case(encoder, each) for each in card.characteristics)])


def _case(encoder: Encoder, each: Characteristic) -> str:
    name, profile = each.feature, encoder.profile
    value = _derived(encoder, name) if name in profile.derived else quoted(name)
    tests = []
    for part in bins(encoder, each):
        if part.values and profile.columns[name].type is Type.FLAG:
            test = " OR ".join(f"NOT {value}" if word == "no" else value for word in part.values)
        elif part.values:
            test = f"{value} IN ({', '.join(exp.Literal.string(word).sql('sqlite') for word in part.values)})"
        elif part.high is None:
            test = f"{value} IS NOT NULL"
        else:
            test = f"{value} < {_threshold(part.high, name in profile.derived)!r}"
        tests.append(f"\n        WHEN {test} THEN {part.points}")
    return f"CASE{''.join(tests)}\n        ELSE {each.points[-1]} END"


def _threshold(edge: float, worked_out: bool) -> float:
    """The model rounds to 32 bits. Where a value can lie that close below the edge, the query must allow for it."""
    if not worked_out and abs(edge) < 2**16:
        return float(edge)
    return (float(np.float32(edge)) + float(np.nextafter(np.float32(edge), -np.inf))) / 2


def _derived(encoder: Encoder, name: str) -> str:
    profile, floors = encoder.profile, encoder.floors.get(name, {})

    def column(read: str) -> str:
        if read == PAYMENT:
            amount, rate, term = map(column, profile.names(*derived.PAYMENT_ROLES))
            annuity = f"{amount} * {rate} / 1200 / NULLIF(1 - POWER(1 + {rate} / 1200, -{term}), 0)"
            return f"CASE WHEN {rate} <= 0 THEN {amount} / NULLIF({term}, 0) ELSE {annuity} END"
        declared = profile.columns[read]
        if not declared.is_number:
            return quoted(read)
        value = f"CAST({quoted(read)} AS DOUBLE PRECISION)"
        value = f"(FLOOR({value} / {declared.band!r}) * {declared.band!r})" if declared.band else value
        return (
            f"CASE WHEN {value} < {floors[read]!r} THEN {floors[read]!r} ELSE {value} END" if read in floors else value
        )

    tree = exp.Paren(this=sqlglot.parse_one(profile.derived[name].value, "sqlite"))
    for node in list(tree.dfs())[::-1]:  # each part before the whole
        if not isinstance(node, _PORTABLE) or (isinstance(node, exp.Extract) and node.name.upper() not in _DATE_PARTS):
            raise UserError(
                f"derived.{name} uses {node.sql()}, which PostgreSQL and SQLite would not work out alike. Write it "
                "with arithmetic, CASE, NULLIF, COALESCE, ABS or EXTRACT, and train the scorecard again."
            )
        if isinstance(node, exp.Column):
            node.replace(exp.Var(this=column(node.name)))
        elif isinstance(node, exp.Extract):
            text = f"SUBSTR(CAST({node.expression.sql('sqlite')} AS TEXT), {_DATE_PARTS[node.name.upper()]})"
            node.replace(exp.Var(this=f"CAST({text} AS INTEGER)"))
        elif isinstance(node, exp.Div):  # PostgreSQL fails on a division by zero, where the model has a blank
            node.set("expression", exp.Nullif(this=node.expression, expression=exp.Literal.number(0)))
    return tree.sql("sqlite")
