"""A backtest's result in words, tables and a chart."""

from loanforest.lending import months
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Section, Table, series
from loanforest.lending.tasks.survival import ranking
from loanforest.lending.tasks.survival.backtest import EVERY_LOAN, HIGHEST_RATES, PICKS, Backtest, Earned, Vintage
from loanforest.lending.tasks.survival.walk_forward import STEP


def section(result: Backtest, with_hindsight: bool = False) -> Section:
    kind = f"{result['term']}-month loans" if result["term"] else "loans of all terms"
    method = (
        "The loans span too few months to walk forward, so the model was fitted once on the earlier loans, with "
        "outcomes that were not yet known when the later ones were issued."
        if with_hindsight
        else f"The model was refitted every {STEP} months on what was known at that date."
    )
    picks, _, every_loan, *_ = result["strategies"]
    fee = f"is after the {100 * result['service_fee']:g}% service fee, and " if result["service_fee"] else ""
    text = [
        f"{method} The picks are each month's top {ranking.PICKED_SHARE:z.0%} of {every_loan['loans']:,} {kind} from "
        f'{months.span(result["first_month"], result["last_month"])}; "{HIGHEST_RATES}" buys as many. Returns are '
        f"annual and managed: cash is reinvested in like loans. Net {fee}adds any late fees and recoveries, so it can "
        "exceed gross.",
        f"The picks would have been shown as {result['shown_net']:z.2%} net, and earned {picks['net']:z.2%}. What is "
        f"shown is the model's forecast ({result['forecast_net']:z.2%}), less any shortfall of earlier picks that was "
        "known at the time.",
    ]
    if not result["matured"]:
        text.append("Where a vintage has not run its term, its return covers only the months watched, and may fall.")
    tables = [_strategy_table(result["strategies"]), _vintage_table(result["vintages"])]
    if left_out := [[part["reason"], f"{part['rows']:,}"] for part in result["left_out"]]:
        tables.append(Table(title="Loans left out of the test", columns=["Reason", "Loans"], rows=left_out))
    return Section(
        title="Held-out picks" if with_hindsight else "Walk-forward backtest",
        text=text,
        tables=tables,
        charts=[_vintage_chart(result["vintages"])],
    )


def sections(result: Backtest) -> list[Section]:
    part = section(result)
    if result["synthetic"]:
        part["text"].insert(0, reports.SYNTHETIC)
    return [part]


def _between(interval: tuple[float, float]) -> str:
    return f"{interval[0]:z.1%} to {interval[1]:z.1%}"


def _strategy_table(strategies: list[Earned]) -> Table:
    rows = [
        [
            *(each["name"], f"{each['loans']:,}"),
            *(f"{each['gross']:z.2%}", _between(each["gross_interval"])),
            *(f"{each['net']:z.2%}", _between(each["net_interval"])),
        ]
        for each in strategies
    ]
    return Table(title="", columns=["Strategy", "Loans", "Gross", "95% interval", "Net", "95% interval"], rows=rows)


def _vintage_table(vintages: list[Vintage]) -> Table:
    rows = []
    for vintage in vintages:
        picks, *others = vintage["strategies"]
        returns = [picks["gross"], vintage["shown_net"], picks["net"], *(other["net"] for other in others)]
        rows.append([vintage["name"], str(vintage["months_watched"]), *(f"{value:z.1%}" for value in returns)])
    columns = [
        "Vintage",
        "Months",
        "Picks, gross",
        "Shown",
        "Picks, net",
        f"{HIGHEST_RATES}, net",
        f"{EVERY_LOAN}, net",
    ]
    return Table(title="By vintage", columns=columns, rows=rows)


def _vintage_chart(vintages: list[Vintage]) -> Chart:
    names = [vintage["name"] for vintage in vintages]
    lines = [
        series(name, names, [vintage["strategies"][place]["net"] for vintage in vintages])
        for place, name in enumerate((PICKS, HIGHEST_RATES, EVERY_LOAN))
    ]
    return Chart(
        title="Net return by vintage",
        x_label="Issued",
        y_label="Annual net return",
        x_format="text",
        y_format="percent",
        series=[*lines, series("Shown for the picks", names, [each["shown_net"] for each in vintages], "dashed")],
        caption="What each strategy earned, and what the picks were shown to earn before they were bought.",
    )
