"""Evaluations as tables and charts, for the command and the Monitoring page alike."""

from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Section, Series, Table, band, series
from loanforest.lending.validation.schemas import Comparison, Evaluation


def sections(found: Evaluation) -> list[Section]:
    rows = [[part["reason"], f"{part['rows']:,}"] for part in found["left_out"]]
    dated = f", {reports.span(found['data'])}" * bool(found["data"]["first_month"])
    parts = [
        Section(
            title="Rows",
            text=[
                f"{found['rows']:,} rows of {', '.join(found['files'])}, scored by {found['model']['description']}. "
                f"Drift is measured on {found['data']['rows']:,} of them{dated}.",
                *[reports.SYNTHETIC] * found["model"]["synthetic"],
            ],
            tables=[Table(title="Not judged", columns=["Reason", "Rows"], rows=rows)] if rows else [],
        ),
        _drift(found),
    ]
    if found["metrics"]:
        table = reports.metrics_table(found["metrics"], "When tested")
        parts.append(Section(title=f"Accuracy on {found['judged']:,} rows", tables=[table]))
    if found["comparison"]:
        parts.append(_comparison(found, found["comparison"]))
    return [*parts, Section(title="Verdict", text=[found["verdict"]])]


def _drift(found: Evaluation) -> Section:
    if found["score_drift"] is None:
        return Section(title="Drift")
    values = [("The score", found["score_drift"]), *((item["label"], item["value"]) for item in found["drift"])]
    rows = [[label, f"{psi:.3f}", reports.drift_level(psi)] for label, psi in values]
    tables = [Table(title="", columns=["Input", "PSI", "Drift"], rows=rows)]
    rows = [
        [
            change["label"],
            f"{', '.join(change['new_categories'])} ({change['new_share']:.1%})" if change["new_categories"] else "",
            f"{change['blank_share']:.1%}",
            f"{change['usual_blank_share']:.1%}",
        ]
        for change in found["changes"]
    ]
    if rows:
        tables.append(
            Table(title="New categories and blanks", columns=["Input", "New", "Blank", "Blank before"], rows=rows)
        )
    text = (
        "The population stability index (PSI), against the rows learned from: under 0.1 is stable, over 0.25 a shift."
    )
    return Section(title="Drift", text=[text], tables=tables)


def _comparison(found: Evaluation, comparison: Comparison) -> Section:
    rows = [
        [
            *(gap["label"], f"{found['metrics'][name]['value']:.4f}", f"{gap['baseline']:.4f}"),
            *(f"{gap['value']:+z.4f}", f"{gap['low']:+z.4f} to {gap['high']:+z.4f}"),
        ]
        for name, gap in comparison["differences"].items()
    ]
    columns = [
        "Measure",
        f"Version {found['version']}",
        f"Version {comparison['version']}",
        "Difference",
        "95% interval",
    ]
    return Section(title="The two versions on the same rows", tables=[Table(title="", columns=columns, rows=rows)])


def over_time(title: str, saved: list[Evaluation]) -> Section:
    named = {
        f"{each['data']['last_month'] or each['evaluated'][:10]} (no. {n})": each for n, each in enumerate(saved, 1)
    }
    key, label = ("r2", "R²") if saved[0]["task"] == "grade" else ("auc", "AUC")
    rows = [
        [
            *(name, ", ".join(each["files"]), str(each["version"]), f"{each['rows']:,}"),
            "" if each["score_drift"] is None else f"{each['score_drift']:.3f}",
            f"{each['metrics'][key]['value']:z.3f}" if key in each["metrics"] else "",
            each["action"],
        ]
        for name, each in named.items()
    ]
    columns = ["Evaluation", "File", "Version", "Rows", "Score's PSI", label, "Verdict"]
    charts = _drift_chart(named), _accuracy_chart(named, key), _accuracy_chart(named, "calibration_ratio")
    return Section(
        title=title,
        text=[f"The latest: {saved[-1]['verdict']}"],
        charts=[chart for chart in charts if len(chart["series"][0]["x"]) > 1],
        tables=[Table(title="", columns=columns, rows=rows[::-1])],
    )


def _chart(lines: list[Series], title: str, caption: str) -> Chart:
    return Chart(
        title=title,
        x_label="Evaluation",
        y_label=title,
        x_format="text",
        y_format="number",
        series=lines,
        caption=caption,
    )


def _drift_chart(named: dict[str, Evaluation]) -> Chart:
    largest = [max((item["value"] for item in each["drift"]), default=None) for each in named.values()]
    lines = [
        series("The score", named, [each["score_drift"] for each in named.values()]),
        series("The input that moved most", named, largest),
        series("A large shift", named, [0.25] * len(named), "dashed"),
    ]
    return _chart(lines, "Drift (PSI)", "Each evaluation is named by the last month of its rows.")


def _accuracy_chart(named: dict[str, Evaluation], key: str) -> Chart:
    judged = {name: each["metrics"][key] for name, each in named.items() if key in each["metrics"]}
    figures = list(judged.values())
    label = figures[0]["label"] if figures else ""
    lines = [
        series(label, judged, [each["value"] for each in figures]),
        band("95% interval", judged, [each["low"] for each in figures], [each["high"] for each in figures]),
        series("Perfect", judged, [1] * len(figures), "dashed")
        if key == "calibration_ratio"
        else series("When tested", judged, [each["baseline"] for each in figures], "dashed"),
    ]
    return _chart(lines, label, "On the rows that had an outcome and were new to the model.")
