"""Evaluations as tables and charts, for the command and the Monitoring page alike."""

from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Section, Table, band, series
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
    names = [
        f"{number}. {each['data']['last_month'] or each['evaluated'][:10]}" for number, each in enumerate(saved, 1)
    ]
    key = "r2" if saved[0]["task"] == "grade" else "auc"
    largest = [max((item["value"] for item in each["drift"]), default=None) for each in saved]
    style = "line" if len(saved) > 1 else "marker"

    def chart(title: str, axis: str, caption: str, lines: list) -> Chart:
        return Chart(
            title=title,
            x_label="Evaluation",
            y_label=axis,
            x_format="text",
            y_format="number",
            series=lines,
            caption=caption,
        )

    shifts = [
        series("The score", names, [each["score_drift"] for each in saved], style),  # type: ignore[arg-type]
        series("The input that moved most", names, largest, style),  # type: ignore[arg-type]
        series("A large shift", names, [0.25] * len(saved), "dashed"),
    ]
    charts = [chart("Drift", "PSI", "Each evaluation is named by the last month of its rows.", shifts)]
    for name, target in ((key, "When tested"), ("calibration_ratio", "Perfect")):
        judged = {
            label: each["metrics"][name] for label, each in zip(names, saved, strict=True) if name in each["metrics"]
        }
        if judged:
            label = next(iter(judged.values()))["label"]
            value, low, high, before = (
                [each[part] for each in judged.values()] for part in ("value", "low", "high", "baseline")
            )
            lines = [
                series(label, judged, value, "line" if len(judged) > 1 else "marker"),
                band("95% interval", judged, low, high),
                series(target, judged, before if name == key else [1] * len(judged), "dashed"),
            ]
            charts.append(chart(label, label, "On the rows that had an outcome and were new to the model.", lines))
    rows = [
        [
            *(name, ", ".join(each["files"]), str(each["version"]), f"{each['rows']:,}"),
            "" if each["score_drift"] is None else f"{each['score_drift']:.3f}",
            f"{each['metrics'][key]['value']:z.3f}" if key in each["metrics"] else "",
            each["action"],
        ]
        for name, each in zip(names, saved, strict=True)
    ]
    columns = ["Evaluation", "File", "Version", "Rows", "Score's PSI", "R²" if key == "r2" else "AUC", "Verdict"]
    return Section(
        title=title,
        text=[f"The latest: {saved[-1]['verdict']}"],
        charts=charts,
        tables=[Table(title="", columns=columns, rows=rows[::-1])],
    )
