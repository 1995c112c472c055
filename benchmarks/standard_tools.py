"""The four tasks as an analyst would do them with pandas, scikit-learn, statsmodels and scikit-survival.

Each model is fitted on the earlier months, scored on the later ones and fitted again on all, with forests of
ordinary sizes. That is less than `loanforest train` does: there is no database, no boosting, no report, no model for
rows with gaps and no walk-forward test.
`benchmarks.commands` runs this file as a program.
"""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

NUMBERS = [
    *("loan_amnt", "annual_inc", "dti", "fico_range_low", "delinq_2yrs", "inq_last_6mths", "mths_since_last_delinq"),
    *("mths_since_last_record", "open_acc", "total_acc", "pub_rec", "revol_bal"),
]
SPELLED = ["term", "int_rate", "revol_util", "emp_length"]
CATEGORIES = ["purpose", "home_ownership", "verification_status"]
OTHERS = ["id", "sub_grade", "issue_d", "earliest_cr_line"]
FIRST_HELD_OUT = "2011-07"


def _by_value(column: pd.Series, parse: Callable[[pd.Series], Any]) -> np.ndarray:
    """Parse each distinct spelling once."""
    codes, spellings = pd.factorize(column, use_na_sentinel=False)
    return np.asarray(parse(pd.Series(spellings)))[codes]


def _number(column: pd.Series) -> np.ndarray:
    return _by_value(column, lambda text: text.astype(str).str.extract(r"(-?[\d.]+)")[0].astype(float))


def _month(column: pd.Series) -> np.ndarray:
    return _by_value(column, lambda text: pd.to_datetime(text, format="%b-%Y"))


def read_loans(path: str, more: tuple[str, ...] = ()) -> pd.DataFrame:
    wanted = [*NUMBERS, *SPELLED, *CATEGORIES, *OTHERS, *more]
    if path.endswith(".parquet"):
        loans = pd.read_parquet(path, columns=wanted)
    else:
        titled = not pd.read_csv(path, nrows=0).columns[0].startswith("id")
        loans = pd.read_csv(path, skiprows=int(titled), usecols=wanted, dtype={"id": str})
    loans = loans.dropna(subset="loan_amnt")
    loans[SPELLED] = np.column_stack([_number(loans[name]) for name in SPELLED])
    loans["month"] = _month(loans["issue_d"])
    loans["credit_age"] = (loans["month"] - _month(loans["earliest_cr_line"])).dt.days
    loans["grade_index"] = _by_value(loans["sub_grade"], lambda g: 5 * (g.str[0].map(ord) - 65) + g.str[1].astype(int))
    return loans


def listing(loans: pd.DataFrame) -> pd.DataFrame:
    numbers = loans[[*NUMBERS, *SPELLED, "credit_age", "grade_index"]].fillna(-1)
    return pd.concat([numbers, pd.get_dummies(loans[CATEGORIES])], axis=1).astype(np.float32)


def tested(fit: Callable[[Any, Any], Any], X: pd.DataFrame, y: Any, month: pd.Series) -> Any:
    fitted = (month < FIRST_HELD_OUT).to_numpy()
    fit(X[fitted], y[fitted]).predict(X[~fitted])
    return fit(X, y)


def train(loans_file: str, rejections_file: str, folder: str) -> None:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    loans = read_loans(loans_file, ("loan_status", "last_pymnt_d"))
    rejected = pd.read_csv(rejections_file, skiprows=1, parse_dates=["Application Date"])
    names = {"Amount Requested": "loan_amnt", "Risk_Score": "fico_range_low", "Application Date": "month"}
    rejected = rejected.rename(columns=names).assign(dti=_number(rejected["Debt-To-Income Ratio"]), approved=False)
    applied = pd.concat([loans.assign(approved=True), rejected], join="inner").query("dti > 0 and month >= '2009'")
    X, month, failed = listing(loans), loans["month"], loans["loan_status"].str.contains("Charged Off")
    recent = month >= "2009-11"
    credit = X.drop(columns=["int_rate", "grade_index"])[recent]
    grade = loans["grade_index"][recent]
    lived = ((_month(loans["last_pymnt_d"]) - month).dt.days.fillna(0) // 30 + 1).clip(1, 60)

    def ordinal(X: pd.DataFrame, y: pd.Series) -> Any:
        return OrderedModel(y.to_numpy(), X, distr="logit").fit(method="bfgs", maxiter=1000, disp=False)

    numbers = credit[[*NUMBERS, "term", "revol_util", "emp_length", "credit_age"]].astype(float)
    models = {
        "approval": tested(
            RandomForestClassifier(60, min_samples_leaf=100, max_features=2, n_jobs=-1).fit,
            applied[["loan_amnt", "fico_range_low", "dti"]],
            applied["approved"],
            applied["month"],
        ),
        "grade": tested(
            RandomForestRegressor(50, min_samples_leaf=10, max_features=0.4, n_jobs=-1).fit,
            credit,
            grade,
            month[recent],
        ),
        "ordinal": tested(ordinal, (numbers - numbers.mean()) / numbers.std(), grade, month[recent]).params,
        "quality": tested(
            RandomForestClassifier(100, min_samples_leaf=25, max_features=4, n_jobs=-1).fit, X, failed, month
        ),
        "survival": tested(
            RandomSurvivalForest(100, min_samples_leaf=100, n_jobs=-1).fit, X, Surv.from_arrays(failed, lived), month
        ),
    }
    for name, model in models.items():
        Path(folder, f"{name}.pkl").write_bytes(pickle.dumps(model))


def predict(folder: str, loans_file: str) -> None:
    """The chance of charge-off, as CSV."""
    model = pickle.loads(Path(folder, "quality.pkl").read_bytes())
    loans = read_loans(loans_file)
    chance = model.predict_proba(listing(loans).reindex(columns=model.feature_names_in_, fill_value=0))[:, 1]
    pd.DataFrame({"id": loans["id"], "chance": chance}).to_csv(sys.stdout, index=False, float_format="%.6f")


if __name__ == "__main__":
    train(*sys.argv[2:]) if sys.argv[1] == "train" else predict(*sys.argv[2:])
