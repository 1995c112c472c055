"""What each cut-off on the chance of default would have approved, and how those loans did."""

import numpy as np

from loanforest.lending.cashflows import inference
from loanforest.lending.cashflows.histories import Histories
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.evaluation.assessment import HeldOut
from loanforest.lending.evaluation.calibration import wilson
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Chart, Section, Table, series

_SHARES = np.linspace(0.1, 1, 10)


def _histories(profile: Profile, held_out: HeldOut) -> tuple[Histories, np.ndarray] | None:
    """Of the held-out loans that have cash flows, with their predictions."""
    if inference.lacking(profile, "rate"):
        return None
    priced = profile.by_role(held_out.test, "rate").to_series().is_not_null()
    usable = inference.exclusions(profile, held_out.test).is_null() & priced
    if not usable.any():
        return None
    loans = inference.infer(profile, held_out.test.filter(usable))
    return loans, held_out.predicted[usable.to_numpy()]


def section(profile: Profile, held_out: HeldOut) -> Section:
    truth, predicted = held_out.truth, held_out.predicted
    cuts = np.unique(np.quantile(predicted, _SHARES, method="lower"))
    approved = [truth[predicted <= cut] for cut in cuts]
    shares, bad_rates = [len(each) / len(truth) for each in approved], [each.mean() for each in approved]
    rows = [
        [f"{cut:.1%}", f"{share:.0%}", f"{bad:.1%}", "{:.1%} to {:.1%}".format(*wilson(bad, len(each)))]
        for cut, share, bad, each in zip(cuts, shares, bad_rates, approved, strict=True)
    ]
    columns, lines = (
        ["Chance of default up to", "Approved", "Bad rate", "95% interval"],
        [series("Bad rate", shares, bad_rates)],
    )
    text = [
        "Each row approves the held-out loans up to a chance of default. The model knows only loans that were made: it "
        "cannot say how the applicants who were declined would have done, so it shows the effect of tightening alone."
    ]
    if found := _histories(profile, held_out):
        baskets = (Basket.of(found[0][found[1] <= cut], batches=1) for cut in cuts)
        returns = [basket.managed(net=True) if basket.months else None for basket in baskets]
        for row, earned in zip(rows, returns, strict=True):
            row.append("" if earned is None else f"{earned:z.1%}")
        columns.append("Net return")
        lines.append(series("Net return a year", shares, returns))
        text.append(
            "The return is annual, with the same sum in each loan and payments reinvested, before running costs."
        )
    chart = Chart(
        title="What a tighter cut-off gives",
        x_label="Share approved",
        y_label="Rate",
        x_format="percent",
        y_format="percent",
        series=lines,
        caption="From the safest tenth of the held-out loans to all of them.",
    )
    return Section(title="Cut-offs", text=text, charts=[chart], tables=[Table(title="", columns=columns, rows=rows)])
