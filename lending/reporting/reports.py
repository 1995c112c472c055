"""What a model says of itself. Every task reports in this one shape, so one page and one printer serve them all."""

from typing import Literal, TypedDict

from loanforest.lending import months
from loanforest.lending.reporting.charts import Chart, Section, Table, series
from loanforest.models.columns import COLUMNS

SYNTHETIC = "SYNTHETIC DATA: these figures come from files made by `loanforest sample` and say nothing of real loans."


class Period(TypedDict):
    first_month: str  # YYYY-MM
    last_month: str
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


class Report(TypedDict):
    task: str
    title: str
    synthetic: bool
    data: Period  # what the saved model learned from
    fitted: Period  # what the judged model learned from
    held_out: Period  # what it was judged on
    left_out: list[LeftOut]
    missing_columns: list[str]  # inputs that the loaded files lack
    metrics: dict[str, Metric]
    baseline: str  # what the metrics' baseline is
    importances: list[Measured]  # shares that sum to 1, largest first
    drift: list[Measured]  # population stability index, largest first
    verdict: str
    sections: list[Section]  # the task's own tables and charts


def sections(report: Report) -> list[Section]:
    """The whole report, in reading order."""
    return [figures(report), _data(report), *report["sections"], _inputs(report), _verdict(report)]


def span(period: Period) -> str:
    return months.span(period["first_month"], period["last_month"])


def figure(metric: Metric, value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.1%}" if metric["format"] == "percent" else f"{value:.3f}"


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


def figures(report: Report) -> Section:
    fitted, held_out = report["fitted"], report["held_out"]
    rows = [
        [
            metric["label"],
            figure(metric, metric["value"]),
            "" if metric["low"] is None else f"{figure(metric, metric['low'])} to {figure(metric, metric['high'])}",
            figure(metric, metric["baseline"]),
        ]
        for metric in report["metrics"].values()
    ]
    method = (
        f"Fitted on {span(fitted)} ({fitted['rows']:,} rows) and judged on {span(held_out)} "
        f"({held_out['rows']:,} rows). The baseline is {report['baseline']}."
    )
    return Section(
        title="Held-out figures",
        text=[SYNTHETIC, method] if report["synthetic"] else [method],
        tables=[Table(title="", columns=["Measure", "Model", "95% interval", "Baseline"], rows=rows)],
    )


def _data(report: Report) -> Section:
    data = report["data"]
    text = [f"Once judged, the model was fitted again on {span(data)} ({data['rows']:,} rows)."]
    if report["missing_columns"]:
        lacking = ", ".join(COLUMNS[name].label.lower() for name in report["missing_columns"] if name in COLUMNS)
        text.append(f"The files that it learned from lack these inputs, so it does without: {lacking}.")
    rows = [[part["reason"], f"{part['rows']:,}"] for part in report["left_out"]]
    tables = [Table(title="Rows left out", columns=["Reason", "Rows"], rows=rows)]
    return Section(title="Data", text=text, tables=tables if rows else [])


def _inputs(report: Report) -> Section:
    importances = report["importances"]
    psi = {item["feature"]: item["value"] for item in report["drift"]}
    rows = []
    for item in importances:
        drift = psi.get(item["feature"])
        cells = ["", ""] if drift is None else [f"{drift:.3f}", drift_level(drift)]
        rows.append([item["label"], f"{item['value']:.1%}", *cells])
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
