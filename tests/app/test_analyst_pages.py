import pytest

from loanforest.app.alternatives import MAX_POINTS, chart_tables
from loanforest.lending import tasks
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Table, band, series, word_columns
from tests.app.examples import words


@pytest.mark.parametrize("task", tasks.TASKS)
def test_a_report_page_holds_the_whole_report(client, task):
    report = tasks.current(task).report
    response = client.get(f"/models/{task}")
    for metric in report["metrics"].values():
        assert f"{metric['label']} {reports.figure(metric, metric['value'])}" in words(response)
    assert words(response).index(report["verdict"]) < words(response).index("The baseline is")
    charts = [chart for section in reports.sections(report) for chart in section.get("charts", [])]
    assert response.text.count("<canvas") == response.text.count("Show the figures") == len(charts) > 0


def test_starter_models_are_mentioned_only_while_one_answers(client, trained_home):
    assert "Starter" not in client.get("/models").text
    (trained_home / "models" / "grade.pkl").unlink()
    assert "Starter models come with" in client.get("/models").text


def test_a_damaged_model_does_not_hide_the_others(client, damage):
    damage("grade")
    overview = client.get("/models")
    assert "loanforest train grade" in overview.text and overview.text.count("Read the") == 3
    assert client.get("/models/grade").status_code == 503


def test_an_error_page_leads_back_to_its_area(client):
    response = client.get("/models/nothing")
    assert response.status_code == 404 and 'href="/models">Back to Models' in response.text


def test_a_column_is_aligned_by_most_of_its_cells():
    rows = [["1", "6.68%", "stable"], ["2", "7.49%", ""], ["3", "about 12%", ""]]
    assert word_columns(Table(title="", columns=["Number", "Published", "Drift"], rows=rows)) == {0, 2}


def test_a_charts_tables_keep_both_ends_of_a_long_curve():
    months = range(61)
    lines = [
        series("Tree", months, [0.5] * 61, "faint"),
        series("Mean", months, [month / 100 for month in months]),
        band("Band", months, [0.1] * 61, [0.9] * 61),
        series("Yours", [12], [None], "marker"),
    ]
    chart = Chart(title="", x_label="Month", y_label="Lost", x_format="integer", y_format="percent", series=lines)
    curves, marker = chart_tables(chart)
    assert curves["columns"] == ["Month", "Mean", "Band"] and len(curves["rows"]) == MAX_POINTS
    assert curves["rows"][0][:2] == ["0", "0.0%"] and curves["rows"][-1] == ["60", "60.0%", "10.0% to 90.0%"]
    assert marker["rows"] == [["12", ""]]
