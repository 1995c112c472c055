"""Expected losses as sentences, tables and charts, for the command and the page alike. They show no single borrower."""

from collections.abc import Mapping

from loanforest.lending import months
from loanforest.lending.losses.schemas import Followed, Summary, Totals
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Section, Series, Table, series
from loanforest.lending.reporting.money import money

MIN_LOANS = 5  # a smaller group's figures are withheld
MAX_CURVES = 7  # one for each of the charts' colours
NAMES = {
    "cecl": "Lifetime allowance (CECL)",
    "ifrs9": "Staged allowance (IFRS 9)",
    "default_12m": "Performing principal to default in 12 months",
    "default_lifetime": "Performing principal to default, lifetime",
}


def figure(summary: Summary, name: str) -> tuple[str, str]:
    """One of NAMES, and its range."""
    value = {**summary["performing"], **summary["allowance"]}[name]
    assert isinstance(value, int | float)
    return money(value, summary["currency"]), " to ".join(
        money(end, summary["currency"]) for end in summary["range"][name]
    )


def headline(summary: Summary) -> str:
    book, month = summary["book"], f"{months.parse(summary['as_of']):%B %Y}"
    if not book["loans"]:
        return f"No loan was running at the end of {month}. Look back to an earlier month, or load a later file."
    loans = f"{book['loans']:,} loans were running, owing" if book["loans"] > 1 else "one loan was running, owing"
    return f"At the end of {month}, {loans} {money(book['balance'], summary['currency'])}."


def overview(summary: Summary) -> Section:
    rows = [[label, *figure(summary, name)] for name, label in NAMES.items()] * bool(summary["book"]["loans"])
    return Section(
        title="Expected losses",
        text=[*[reports.SYNTHETIC] * summary["synthetic"], headline(summary), *cautions(summary)],
        tables=[Table(title="", columns=["", "Expected", "Nine times in ten"], rows=rows)] if rows else [],
    )


def cautions(summary: Summary) -> list[str]:
    left_out = "; ".join(f"{part['reason']} ({part['rows']:,})" for part in summary["left_out"])
    return [f"These loans may be running, but cannot be forecast and are in no figure: {left_out}."] * bool(left_out)


def details(summary: Summary) -> list[Section]:
    if not summary["book"]["loans"]:
        return []
    groups = {"Stage": summary["by_stage"], "Grade": summary["by_grade"], "Vintage": summary["by_vintage"]}
    tables = [_totals(title, parts, summary["currency"]) for title, parts in groups.items() if parts]
    return [
        *([_followed(summary, summary["followed"])] if summary["followed"] else []),
        Section(title="Where the losses are", tables=tables),
        Section(title="Over time", charts=_charts(summary)),
        _scenarios(summary),
        _checks(summary),
        _settings(summary),
    ]


def _totals(title: str, parts: Mapping[str, Totals], currency: str | None) -> Table:
    def cells(part: Totals) -> list[str]:
        if 0 < part["loans"] < MIN_LOANS:
            return ["too few to show", "", "", ""]
        amounts = (money(value, currency) for value in (part["balance"], part["cecl"], part["ifrs9"]))
        return [*amounts, f"{part['cecl'] / part['balance']:.1%}" if part["balance"] else ""]

    rows = [[name, f"{part['loans']:,}", *cells(part)] for name, part in parts.items()]
    return Table(
        title=f"By {title.lower()}", columns=[title, "Loans", "Balance", "CECL", "IFRS 9", "CECL of balance"], rows=rows
    )


def _charts(summary: Summary) -> list[Chart]:
    if summary["book"]["loans"] < MIN_LOANS:
        return []
    names = [month["month"] for month in summary["months"]]

    def monthly(title: str, key: str, caption: str) -> Chart:
        bars = [series(title, names, [month[key] for month in summary["months"]], "bar")]  # type: ignore[literal-required]
        return Chart(
            title=title,
            x_label="Month",
            y_label="Amount",
            x_format="month",
            y_format="money",
            currency=summary["currency"],
            series=bars,
            caption=caption,
        )

    lines: list[Series] = []
    for name, curve in list(summary["curves"].items())[-MAX_CURVES:]:
        known, share = curve["known_to"], curve["share"]
        lines.append(series(name, range(known + 1), share[: known + 1]))
        lines += [series(name, range(known, len(share)), share[known:], "dashed")] * (known < len(share) - 1)
    vintages = Chart(
        title="Each vintage so far, and projected",
        x_label="Months since issue",
        y_label="Share of principal defaulted",
        x_format="integer",
        y_format="percent",
        series=lines,
        caption="Solid up to the age that all its loans have reached, and dashed where the forecast joins in.",
    )
    return [
        monthly("Expected cash", "cash", "Instalments and prepayments, from the loans now running."),
        monthly("Expected losses", "loss", "After recoveries. The first month holds the loans now in arrears."),
        monthly("Expected exposure", "exposure", "The balance still running at the start of each month."),
        *[vintages] * bool(lines),
    ]


def _scenarios(summary: Summary) -> Section:
    rows = [
        [
            *(each["name"], f"{each['weight']:.0%}"),
            f"×{each['default_multiplier']:g} for {each['months']} months"
            if each["default_multiplier"] != 1
            else "as forecast",
            f"{100 * each['recovery_change']:+g} points" if each["recovery_change"] else "as forecast",
            *(money(each["cecl"], summary["currency"]), money(each["ifrs9"], summary["currency"])),
        ]
        for each in summary["scenarios"]
    ]
    return Section(
        title="Scenarios",
        text=["The other figures are their weighted mean. Set your own under `[scenarios.NAME]` in profile.toml."],
        tables=[Table(title="", columns=["Scenario", "Weight", "Defaults", "Recoveries", "CECL", "IFRS 9"], rows=rows)],
    )


def _followed(summary: Summary, followed: Mapping[str, Followed]) -> Section:
    rows = [
        [
            whole if each["complete"] else f"{whole}: the {each['months']} known so far",
            *(money(each["forecast"], summary["currency"]), money(each["happened"], summary["currency"])),
            "" if each["error"] is None else f"{each['error']:+z.0%}",
            {True: "within", False: "outside", None: ""}[each["within_range"]],
        ]
        for whole, each in zip(("Next 12 months", "Lifetime"), followed.values(), strict=True)
    ]
    return Section(
        title="What followed",
        text=[
            "The principal of the performing loans that defaulted. The forecast used only what was known at the time."
        ],
        tables=[Table(title="", columns=["Months", "Forecast", "Happened", "Error", "Range"], rows=rows)],
    )


def _checks(summary: Summary) -> Section:
    rows = [
        [
            each["month"],
            *(money(v, summary["currency"]) for v in (each["forecast"], each["happened"])),
            f"{each['error']:+z.0%}",
        ]
        for each in summary["checks"]
    ]
    text = (
        "The model was fitted again at these dates, to forecast the principal that would default in 12 months. The "
        "range covers its worst error, and the luck of the loans besides."
        if rows
        else "The book has too short a record or too few defaults to test past forecasts. The range assumes a typical "
        "error of a fifth, and the luck of the loans besides."
    )
    tables = [Table(title="", columns=["Made in", "Forecast", "Happened", "Error"], rows=rows)] if rows else []
    return Section(title="Its own past errors", text=[text], tables=tables)


def _settings(summary: Summary) -> Section:
    settings = summary["settings"]
    late, default = settings["late_days"], settings["default_days"]
    source = "the book's own recoveries" if settings["recovery_rate_from"] == "book" else "recovery_rate"
    rows = [
        ["Late (stage 2) from", f"{late} days", "losses.late_days"],
        ["Defaulted (stage 3) from", f"{default} days", "losses.default_days"],
        [
            "Chance that a late loan's arrears end in default",
            f"{settings['late_default_chance']:.0%}",
            "losses.late_default_chance",
        ],
        [f"The same, under {late} days late", f"{settings['grace_default_chance']:.0%}", "losses.grace_default_chance"],
        ["Loss given default", f"{1 - settings['recovery_rate']:.1%}", source],
        ["Months until a default is on record", str(settings["reporting_lag"]), "reporting_lag"],
    ]
    method = (
        f"The hazards were fitted on {settings['defaults_known']:,} defaults. CECL takes every loan's lifetime loss. "
        "IFRS 9 takes 12 months' for performing loans, and the lifetime loss for the others. Both are discounted at "
        "each loan's rate. They are estimates, and no claim to satisfy a regulator."
    )
    table = Table(title="", columns=["Setting", "Value", "From"], rows=rows)
    return Section(title="Settings and assumptions", text=[method, *summary["notes"]], tables=[table])
