import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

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
