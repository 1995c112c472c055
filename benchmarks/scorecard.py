"""The scorecard beside optbinning's, on the three books. Run `python -m benchmarks.scorecard`.

Every fifth row is the test set. Both get the draft's inputs and their default settings, and only the fit is timed.
"""

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.books import BOOKS, examples
from benchmarks.harness import best_time, duration, machine, markdown
from benchmarks.tables import REAL_DATA
from loanforest.lending.drafting import draft
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.learner import Dataset
from loanforest.lending.modelling.scorecard import Scorecard


def book_row(name: str) -> list[str]:
    import optbinning

    file, task, *_ = BOOKS[name]
    profile = draft([path := REAL_DATA / "books" / file]).profile
    rows, answers = examples(profile, task, path)
    test = np.arange(len(rows)) % 5 == 4
    train, y = rows.filter(~test), answers[~test]
    table = rows.with_columns(pl.col(pl.Boolean).cast(pl.Int8)).to_pandas()

    def ours() -> tuple[Encoder, Scorecard]:
        encoder = Encoder.fit(profile, train, train.columns)
        data = Dataset(
            encoder, encoder.transform(train), y * 1.0, np.ones(len(y)), "logit", 1 if task == "quality" else -1
        )
        return encoder, Scorecard.fit(data, "own")

    def theirs() -> optbinning.Scorecard:
        binning = optbinning.BinningProcess(rows.columns, categorical_variables=rows.select(pl.col(pl.String)).columns)
        return optbinning.Scorecard(binning, LogisticRegression()).fit(table[~test], y * 1)

    encoder, card = ours()
    scores = card.score(encoder.transform(rows.filter(test))), theirs().predict_proba(table[test])[:, 1]
    times = best_time(ours), best_time(theirs)
    aucs = (f"{roc_auc_score(answers[test], each):.4f}" for each in scores)
    return [name, *aucs, duration(times[0]), f"{times[1] / times[0]:.1f}×"]


if __name__ == "__main__":
    if (REAL_DATA / "books").is_dir():
        print(machine("optbinning"))
        print(markdown(["Book", "AUC", "optbinning's", "Fit", "Faster by"], [book_row(name) for name in BOOKS]))
    else:
        print("The books are not here: set LOANFOREST_DATA to the folder that holds books/.")
