import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, demographic_parity_ratio, selection_rate
from scipy.stats.contingency import association, crosstab

from loanforest.lending.evaluation.assessment import TARGET, HeldOut
from loanforest.lending.evaluation.document import fairness
from loanforest.lending.evaluation.document.groups import by_column
from loanforest.lending.profile import parse_profile

PROFILE = parse_profile('[columns]\ntrait = { use = "protected" }\nproxy = {}\nnoise = {}')


def applications(rates, sizes):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(len(sizes)), sizes)
    chance = np.array(list(rates.values()))[group]
    rows = pl.DataFrame(
        {
            "trait": pl.Series(list(rates), dtype=pl.String).gather(group),
            "proxy": group + rng.normal(0, 0.3, len(group)),
            "noise": rng.random(len(group)),
            TARGET: rng.random(len(group)) < chance,
        }
    )
    return HeldOut(rows, rows, rows[TARGET].to_numpy(), (chance + rng.normal(0, 0.1, len(group))).clip(0.01, 0.99))


def test_rates_and_ratios_are_fairlearns():
    held_out = applications({"a": 0.8, "b": 0.7, "c": 0.5}, [3000, 2000, 1000])
    (found,), (section,) = fairness.assess(PROFILE, "approval", held_out, ["noise", "proxy"])
    decisions = {
        "y_true": held_out.truth,
        "y_pred": held_out.truth,
        "sensitive_features": held_out.test["trait"].to_list(),
    }
    expected = MetricFrame(metrics=selection_rate, **decisions).by_group
    assert {each["group"]: each["rate"] for each in found["lender"]} == pytest.approx(expected.to_dict())
    assert min(each["ratio"] for each in found["lender"]) == pytest.approx(demographic_parity_ratio(**decisions))
    assert [each["group"] for each in found["lender"] if each["flagged"]] == ["c"]
    assert section["text"][0].endswith("highest approval rate: c.")
    assert np.average(
        *np.array([(g["rate"], g["rows"]) for g in found["model"]]).T[:1], weights=[3, 2, 1]
    ) == pytest.approx(held_out.truth.mean(), abs=0.001)
    assert [label for label, _ in found["stand_ins"]] == ["Proxy", "Noise"]


def test_a_small_group_is_marked_and_sets_no_standard():
    (found,), (section,) = fairness.assess(
        PROFILE, "approval", applications({"a": 0.5, "b": 0.5, "c": 1, "d": 0}, [900, 900, 5, 5]), ["noise"]
    )
    assert [each["too_small"] for each in found["lender"]] == [False, False, True, True]
    assert not any(each["flagged"] for each in found["lender"]) and "no group of 100 rows" in section["text"][0]


def test_a_trait_recorded_for_one_decision_only_gives_no_rates():
    held_out = applications({"a": 0.95, None: 0.0}, [500, 500])
    found, (section,) = fairness.assess(PROFILE, "approval", held_out, ["noise"])
    assert not found and "would mislead" in section["text"][0]


def test_cramers_v_is_scipys_on_many_rows_and_near_nothing_by_chance():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=50_000)
    second = np.where(rng.random(50_000) < 0.4, first, rng.integers(6, size=50_000))
    assert fairness.cramers_v(first, second) == pytest.approx(association(crosstab(first, second).count), abs=0.001)
    assert fairness.cramers_v(rng.integers(50, size=2000), rng.integers(10, size=2000)) < 0.06


@pytest.mark.parametrize("dtype", [pl.String, pl.Int32])
def test_ages_are_banded_and_every_row_is_in_one_group(dtype):
    groups = by_column(PROFILE, pl.Series("trait", [*range(20, 70), None]).cast(dtype), bands=5)
    assert list(groups) == ["20 to 29", "30 to 39", "40 to 49", "50 to 59", "60 to 69", "Not stated"]
    assert sorted(np.concatenate(list(groups.values()))) == list(range(51))


def test_codes_are_never_banded():
    codes = [str(code) for code in (*range(1, 8), *range(21, 28), *range(41, 45))]
    assert list(by_column(PROFILE, pl.Series("trait", codes[::-1] * 3), bands=5)) == codes
