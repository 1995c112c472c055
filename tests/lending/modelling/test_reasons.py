from itertools import permutations

import numpy as np
import polars as pl

from loanforest.lending.modelling import reasons


def test_contributions_are_shapley_values_where_two_inputs_differ(pipeline, new_rows):
    encoder, reference = pipeline.encoder, pipeline.average_applicant
    for row in encoder.transform(new_rows.head(5)):
        for pair in (["score", "purpose"], ["job", "late"]):
            expected = dict.fromkeys(encoder.features, 0.0)
            for order in permutations(pair):
                X = reference[None].copy()
                for name in order:
                    before = pipeline.learner.score(X)[0]
                    X[0, encoder.slices[name]] = row[encoder.slices[name]]
                    expected[name] += (pipeline.learner.score(X)[0] - before) / 2
            (found,) = reasons.contributions(pipeline, X, frozenset(), reference)
            np.testing.assert_allclose(found, list(expected.values()), atol=1e-5)


def test_a_reason_never_contradicts_a_direction(pipeline, new_rows):
    rows = new_rows.head(1500)
    said = reasons.reasons(pipeline, rows).select(pl.concat_str(pl.all(), separator=";", ignore_nulls=True)).to_series()
    for name, label, sign in [
        ("score", "Bureau score", -1),
        ("income", "Income", -1),
        ("dti", "Dti", 1),
        ("late", "Late", 1),
    ]:
        cited = rows.filter(said.str.contains(label))[name]
        assert len(cited) and (sign * (cited - new_rows[name].median()) >= 0).all(), name


def test_reasons_are_worst_first_with_labels_and_the_rows_own_values(pipeline):
    good = {
        "score": 780.0,
        "income": 9e4,
        "amount": 2000.0,
        "dti": 12.5,
        "late": 0,
        "job": 5.0,
        "savings": 0.0,
        "purpose": "car",
    }
    rows = pl.DataFrame([good | {"score": 590.0, "purpose": "business"}, good | {"job": None}, good | {"score": None}])
    found = reasons.reasons(pipeline, rows)
    assert found.columns == ["reason_1", "reason_2", "reason_3", "reason_4"]
    assert found.row(0)[:2] == ("Bureau score: 590", "Purpose: business")
    assert found["reason_1"][1] == "Job: not given"
    assert "Bureau score" not in str(found.row(2)) + str(reasons.reasons(pipeline, rows.drop("score")).rows())
    assert "Amount: €29,500" in reasons.reasons(pipeline, pl.DataFrame([good | {"amount": 29500.0}])).row(0)
