"""What a model says of itself. Every task reports in this one shape, so one page and one printer serve them all."""

from typing import Literal, TypedDict

from loanforest.lending import months
from loanforest.lending.reporting.charts import Chart, Section, Table, series

SYNTHETIC = "SYNTHETIC DATA: these figures come from files made by `loanforest sample` and say nothing of real loans."

MEANINGS = {
    "auc": "how often a row with the outcome is ranked above one without it. 0.5 is a coin toss, and 1 is perfect.",
    "log_loss": "how surprised the model was by what happened. Lower is better; it rewards ranking and calibration.",
    "gini": "twice the AUC less 1, so that a coin toss is 0.",
    "ks": "the widest gap between the shares of the two outcomes that any one cut-off catches.",
    "calibration_ratio": "what happened, divided by what was predicted. It should be near 1.",
    "calibration_error": "the mean gap between predicted and observed rates, over ten equal bands of probability.",
    "r2": "the share of the differences between grades that the model explains. 0 is none, and 1 is all.",
    "concordance": "of two loans, how often the one that defaulted first was ranked the riskier. 0.5 is a coin toss.",
}


class Period(TypedDict):
    first_month: str | None  # YYYY-MM, if the rows are dated
    last_month: str | None
    rows: int


class LeftOut(TypedDict):
    reason: str
    rows: int


class Metric(TypedDict):
    label: str
    value: float
    low: float | None  # the 95% confidence interval
    high: float | None
    baseline: float | None
    format: Literal["number", "percent"]


class Measured(TypedDict):
    """One number about one input: its importance or its drift."""

    feature: str
    label: str
    value: float


class GroupRate(TypedDict):
    group: str
    rows: int
    rate: float  # the share approved
    ratio: float | None  # to the highest rate
    flagged: bool  # under four fifths
    too_small: bool


class Fairness(TypedDict):
    column: str
    lender: list[GroupRate]  # empty unless the task is approval
    model: list[GroupRate]
    stand_ins: list[tuple[str, float]]  # inputs' labels, with Cramér's V


class Report(TypedDict):
    task: str
    title: str
    synthetic: bool
    as_of: str | None  # the month after which it was told nothing
    data: Period  # what the saved model learned from
    fitted: Period  # what the tested model learned from
    held_out: Period  # what it was tested on
    folds: int  # of cross-validation; 0 if the latest months were held out
    left_out: list[LeftOut]
    inputs: list[str]  # the columns that it reads
    missing_columns: list[str]  # inputs that the loaded files lack
    metrics: dict[str, Metric]
    baseline: str  # what the metrics' baseline is
    importances: list[Measured]  # shares that sum to 1, largest first
    drift: list[Measured]  # population stability index, largest first
    verdict: str
    sections: list[Section]  # the task's own tables and charts
    document: list[Section]  # what a validation committee asks for besides
    fairness: list[Fairness]


def sections(report: Report) -> list[Section]:
    """The whole report, in reading order."""
    return [
        figures(report),
        glossary(report["metrics"]),
        _data(report),
        *report["sections"],
        _inputs(report),
        *report["document"],
        _verdict(report),
    ]


def span(period: Period) -> str:
    first, last = period["first_month"], period["last_month"]
    return months.span(first, last) if first and last else "undated rows"


def learned_from(report: Report) -> str:
    """Such as "synthetic data for June 2007 to May 2011, as known in May 2011"."""
    data = report["data"]
    rows = span(data) if data["first_month"] else f"{data['rows']:,} undated rows"
    cut = f", as known in {months.parse(report['as_of']):%B %Y}" if report["as_of"] else ""
    return f"{'synthetic data for ' * report['synthetic']}{rows}{cut}"


def warnings(report: Report) -> list[str]:
    """What must stand wherever the model's figures do."""
    found = [SYNTHETIC] * report["synthetic"]
    if report["as_of"]:
        found.append(f"CUT OFF: it was trained with --as-of {report['as_of']}, and knows nothing of later months.")
    return found


def figure(metric: Metric, value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:z.1%}" if metric["format"] == "percent" else f"{value:z.3f}"


def drift_level(psi: float) -> str:
    """The customary reading of a population stability index."""
    return "stable" if psi < 0.1 else "shifting" if psi < 0.25 else "shifted"


def importance_chart(importances: list[Measured], title: str = "What the model relies on") -> Chart:
    top = importances[:12]
    return Chart(
        title=title,
        x_label="Input",
        y_label="Share of importance",
        x_format="text",
        y_format="percent",
        series=[series("Importance", [item["label"] for item in top], [item["value"] for item in top], "bar")],
        horizontal=True,
        caption="The most important inputs. Inputs that carry the same information share the credit.",
    )


def metrics_table(metrics: dict[str, Metric], baseline: str = "Baseline") -> Table:
    rows = [
        [metric["label"], figure(metric, metric["value"]), interval(metric), figure(metric, metric["baseline"])]
        for metric in metrics.values()
    ]
    return Table(title="", columns=["Measure", "Model", "95% interval", baseline], rows=rows)


def interval(metric: Metric) -> str:
    return "" if metric["low"] is None else f"{figure(metric, metric['low'])} to {figure(metric, metric['high'])}"


def glossary(metrics: dict[str, Metric]) -> Section:
    rows = [[metrics[name]["label"], meaning] for name, meaning in MEANINGS.items() if name in metrics]
    text = [f"{label}: {meaning}" for label, meaning in rows]
    sampling = "The 95% intervals show sampling error alone. The next months can differ by more."
    return Section(title="What the measures mean", text=[*text, sampling])


def figures(report: Report) -> Section:
    fitted, held_out = report["fitted"], report["held_out"]
    if report["folds"]:
        cause = "The latest months are too few to test on" if held_out["first_month"] else "The rows have no dates"
        method = (
            f"{cause}, so it was tested by {report['folds']}-fold cross-validation on {held_out['rows']:,} rows. That "
            "cannot show how it holds up as time passes."
        )
    else:
        method = (
            f"Fitted on {span(fitted)} ({fitted['rows']:,} rows) and tested on {span(held_out)} "
            f"({held_out['rows']:,} rows)."
        )
    return Section(
        title="Held-out figures",
        text=[*warnings(report), f"{method} The baseline is {report['baseline']}."],
        tables=[metrics_table(report["metrics"])],
    )


def _data(report: Report) -> Section:
    data = report["data"]
    text = [f"Once tested, the model was fitted again on {span(data)} ({data['rows']:,} rows)."]
    if lacking := ", ".join(report["missing_columns"]):
        text.append(f"The rows that it learned from have no values for these inputs, so it does without: {lacking}.")
    rows = [[part["reason"], f"{part['rows']:,}"] for part in report["left_out"]]
    tables = [Table(title="Rows left out", columns=["Reason", "Rows"], rows=rows)]
    return Section(title="Data", text=text, tables=tables if rows else [])


def _inputs(report: Report) -> Section:
    importances = report["importances"]
    psi = {item["feature"]: item["value"] for item in report["drift"]}
    rows = [[item["label"], f"{item['value']:.1%}"] for item in importances]
    if not psi:
        table = Table(title="", columns=["Input", "Importance"], rows=rows)
        return Section(title="Importance", charts=[importance_chart(importances)], tables=[table])
    for row, item in zip(rows, importances, strict=True):
        drift = psi.get(item["feature"])
        row += ["", ""] if drift is None else [f"{drift:.3f}", drift_level(drift)]
    return Section(
        title="Importance and drift",
        text=[
            "Drift is the population stability index (PSI) of each input between the fitted and the held-out months: "
            "under 0.1 is stable, and over 0.25 is a real shift."
        ],
        charts=[importance_chart(importances)],
        tables=[Table(title="", columns=["Input", "Importance", "PSI", "Drift"], rows=rows)],
    )


def _verdict(report: Report) -> Section:
    return Section(title="Verdict", text=[report["verdict"]])
