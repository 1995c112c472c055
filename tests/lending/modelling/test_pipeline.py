import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from loanforest.lending.modelling import additive, boosting
from loanforest.lending.modelling.stacking import FOREST

SWEEPS = {  # from better to worse
    "score": np.linspace(900, 500, 120),
    "income": np.append(np.geomspace(1e6, 100, 118), [0, -5]),
    "amount": np.linspace(0, 60000, 120),
    "dti": np.linspace(0, 60, 120),
    "late": np.arange(120.0) // 8,
}


def predict(pipeline, rows):
    return pipeline.predict(pipeline.encoder.transform(rows), pipeline.encoder.absent(rows.columns))


def test_it_is_calibrated_and_ranks_nearly_as_well_as_the_truth(pipeline, new_rows):
    chance, truth = predict(pipeline, new_rows), new_rows["chance"].to_numpy()
    allowed = 0.05 if pipeline.learner.kind == "forest" else 0.02
    assert roc_auc_score(new_rows["bad"], chance) > roc_auc_score(new_rows["bad"], truth) - allowed
    for fifth in np.array_split(np.argsort(chance), 5):
        assert chance[fifth].mean() == pytest.approx(truth[fifth].mean(), abs=0.025)


@pytest.mark.parametrize("absent", [[], ["score"], ["amount", "late", "purpose"]])
def test_a_worse_applicant_never_looks_safer(pipeline, new_rows, absent):
    people = new_rows.head(40).with_columns(pl.when(pl.int_range(40) % 4 > 0).then("score"))
    for name in set(SWEEPS) - set(absent):
        rows = people.drop(name, *absent).join(
            pl.DataFrame({name: SWEEPS[name]}), how="cross", maintain_order="left_right"
        )
        chances = predict(pipeline, rows).reshape(40, -1)
        assert np.diff(chances).min() >= -1e-7, name
        assert np.ptp(chances, axis=1).max() > 0.01, name


def test_an_absent_column_does_not_move_the_mean(pipeline, new_rows):
    full = predict(pipeline, new_rows).mean()
    for name in pipeline.encoder.columns:
        assert predict(pipeline, new_rows.drop(name)).mean() == pytest.approx(full, abs=0.005), name
    assert predict(pipeline, new_rows.select("amount")).mean() == pytest.approx(full, abs=0.01)


def test_the_known_inputs_stand_in_for_an_absent_one(pipeline, new_rows):
    """Late payments go with a low score, so without the score they must count for more."""
    often_late = new_rows.filter(pl.col("late") >= 3)
    assert predict(pipeline, often_late.drop("score")).mean() == pytest.approx(
        predict(pipeline, often_late).mean(), abs=0.04
    )


def test_blanks(pipeline, new_rows):
    def blanked(name):
        return predict(pipeline, new_rows.with_columns(pl.lit(None, new_rows[name].dtype).alias(name)))

    full = predict(pipeline, new_rows).mean()
    assert blanked("job").mean() > full + 0.01  # as in training
    assert blanked("savings").mean() > full - 0.005  # although training's were safer
    np.testing.assert_allclose(blanked("score"), predict(pipeline, new_rows.drop("score")))  # training had none
    assert blanked("purpose").mean() == pytest.approx(full, abs=0.005)


def test_a_row_with_holes_scores_the_same_alone(pipeline, new_rows):
    random = np.random.default_rng(0)
    rows = new_rows.head(30).select(
        pl.when(pl.Series(random.random(30) > 0.3)).then(name).alias(name) for name in new_rows.columns
    )
    alone = [predict(pipeline, row)[0] for row in rows.iter_slices(1)]
    np.testing.assert_allclose(alone, predict(pipeline, rows), rtol=1e-5)


def test_the_background_resembles_the_training_rows_and_holds_none(pipeline, training_rows):
    real, made = np.nan_to_num(pipeline.encoder.transform(training_rows)), np.nan_to_num(pipeline.background.X)
    assert not set(map(tuple, real.tolist())) & set(map(tuple, made.tolist()))
    np.testing.assert_allclose(np.corrcoef(made.T), np.corrcoef(real.T), atol=0.15)
    assert (made[:, pipeline.encoder.slices["purpose"]].sum(axis=1) == 1).all()


def test_cross_validation_finds_nothing_in_noise(cross_validate, training_rows):
    areas = []
    for seed in range(4):
        rows = training_rows.slice(400 * seed, 400).with_columns(pl.col("bad").shuffle(seed))
        trial = cross_validate(rows=rows)
        assert FOREST in trial.predictions
        areas.append(roc_auc_score(rows["bad"], trial.predicted))
    assert np.mean(areas) < 0.54


@pytest.mark.parametrize("names", [["purpose"], ["dti"]])
def test_inputs_that_say_nothing_give_the_average(cross_validate, training_rows, names):
    rows = training_rows.head(400).select("bad", purpose=pl.lit("car"), dti=5.0).select("bad", *names)
    pipeline = cross_validate(rows=rows).pipeline
    for asked in (rows, rows.select("bad")):
        np.testing.assert_allclose(predict(pipeline, asked), rows["bad"].mean(), atol=0.01)


def test_a_very_rare_outcome_in_a_large_book(cross_validate, training_rows, monkeypatch):
    monkeypatch.setattr(additive, "MAX_CELLS", 20_000)
    monkeypatch.setattr(boosting, "PILOT_ROWS", 500)
    trial = cross_validate(
        rows=training_rows.with_columns(bad=pl.col("chance").rank(descending=True).is_between(30, 41))
    )
    assert trial.predicted.mean() == pytest.approx(12 / 8000, rel=0.5)
