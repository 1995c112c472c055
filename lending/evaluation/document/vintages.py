"""Default curves by vintage, from every stored loan and not only those old enough to train on."""

import numpy as np

from loanforest.lending import months, store
from loanforest.lending.cashflows import inference
from loanforest.lending.cashflows.incidence import incidence
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Chart, Section, series

MIN_LOANS = 50
MAX_VINTAGES = 7  # one for each of the charts' colours


def sections(profile: Profile, as_of: str | None) -> list[Section]:
    if inference.lacking(profile):
        return []
    rows = store.loans(profile, inference.columns(profile))
    rows = rows.filter(inference.exclusions(profile, rows).is_null())
    if rows.is_empty():
        return []
    loans = inference.infer(profile, rows)
    loans = loans.known_at(months.month_number(months.parse(as_of))) if as_of else loans
    loans = loans[loans.months > 0]
    vintage, names = months.vintages(loans.issued)
    curves = []
    for number, name in enumerate(names):
        if len(group := loans[vintage == number]) >= MIN_LOANS:
            on_view = np.sort(group.watched)[-MIN_LOANS // 2]  # past this age, too few are left to measure
            defaulted = np.r_[0, incidence(group)[0].cumsum()][: on_view + 1]
            curves.append(series(name, range(len(defaulted)), defaulted))
    chart = Chart(
        title="Default curves by vintage",
        x_label="Months since issue",
        y_label="Share of loans defaulted",
        x_format="integer",
        y_format="percent",
        series=curves[-MAX_VINTAGES:],
        caption=f"The latest vintages of {MIN_LOANS} loans or more, as far as each has been watched (Aalen-Johansen).",
    )
    return [Section(title="Vintages", charts=[chart])] if curves else []
