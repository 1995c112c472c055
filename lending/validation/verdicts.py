"""From an evaluation's figures to what to do. A difference counts only if it is both material and beyond chance."""

import math
from collections.abc import Iterator, Mapping

from loanforest.lending.evaluation.calibration import Level
from loanforest.lending.reporting.reports import Metric, Report, drift_level
from loanforest.lending.validation.schemas import Action, Evaluation

MATERIAL_FALL = 0.03  # in AUC or R²
MATERIAL_IMPORTANCE = 0.05  # the share that shifted inputs must have, together
Finding = tuple[Action, str]
_ORDER: tuple[Action, ...] = ("keep", "watch", "retrain")
_HEADLINES = {"keep": "Keep the model.", "watch": "Keep watching.", "retrain": "Retrain."}


def conclude(
    found: Evaluation, report: Report, noise: Mapping[str, float], calibrated: tuple[Level, str] | None, unsure: bool
) -> Finding:
    """`noise` is the PSI that chance explains, for each input and, under "", for the score."""
    findings = [*_of_outcomes(found, report, calibrated), *_of_drift(found, report, noise), *_of_rows(found, unsure)]
    action = max((action for action, _ in findings), key=_ORDER.index)
    return action, " ".join([_HEADLINES[action], *(words for _, words in findings), *_of_comparison(found)])


def _reach(metric: Metric) -> float:
    return ((metric["high"] or 0) - (metric["low"] or 0)) / 2


def _of_outcomes(found: Evaluation, report: Report, calibrated: tuple[Level, str] | None) -> Iterator[Finding]:
    if not found["metrics"]:
        few = f"The {found['judged']:,} rows with a known outcome are too few, or too alike,"
        yield "keep", f"{few if found['judged'] else 'No new row has an outcome'} to judge its accuracy by."
        return
    name, now = next(iter(found["metrics"].items()))
    words = f"On {found['judged']:,} rows that it had not seen, {now['label']} is {now['value']:z.3f}"
    if (before := report["metrics"].get(name)) is None:
        yield "keep", f"{words}."
    elif (fall := before["value"] - now["value"]) > math.hypot(_reach(now), _reach(before)):
        yield "retrain" if fall >= MATERIAL_FALL else "watch", f"{words}, down from {before['value']:z.3f} when tested."
    else:
        yield "keep", f"{words}, against {before['value']:z.3f} when tested: no clear fall."
    if calibrated:
        actions: dict[Level, Action] = {"bad": "retrain", "rough": "watch"}
        yield actions.get(calibrated[0], "keep"), calibrated[1]


def _of_drift(found: Evaluation, report: Report, noise: Mapping[str, float]) -> Iterator[Finding]:
    if (score := found["score_drift"]) is None:
        yield "watch", "Drift cannot be measured: this model is from an older Loanforest. Train it again."
        return
    if drift_level(score) == "stable":
        yield "keep", f"Its scores are stable (PSI {score:.2f})."
    elif score <= noise[""]:
        yield "keep", f"The rows are too few to tell whether its scores have moved (PSI {score:.2f})."
    else:
        yield "retrain" if drift_level(score) == "shifted" else "watch", f"Its scores have moved (PSI {score:.2f})."
    moved = [item for item in found["drift"] if item["value"] > noise[item["feature"]]]
    shares = {item["feature"]: item["value"] for item in report["importances"]}
    if shifted := [item for item in moved if drift_level(item["value"]) == "shifted"]:
        matters = sum(shares[item["feature"]] for item in shifted) >= MATERIAL_IMPORTANCE
        named = ", ".join(item["label"] for item in shifted)
        yield "retrain" if matters else "watch", f"These {'minor ' * (not matters)}inputs show a large shift: {named}."
    if shifting := [item["label"] for item in moved if drift_level(item["value"]) == "shifting"]:
        yield "watch", f"These inputs have begun to shift: {', '.join(shifting)}."


def _of_rows(found: Evaluation, unsure: bool) -> Iterator[Finding]:
    if changed := [change["label"] for change in found["changes"]]:
        common = any(max(c["new_share"], c["blank_share"] - c["usual_blank_share"]) > 0.05 for c in found["changes"])
        yield "watch" if common else "keep", f"New categories, or more blanks, appear in: {', '.join(changed)}."
    if found["absent"]:
        yield "watch", f"The rows lack these inputs: {', '.join(found['absent'])}."
    if found["seen"]:
        yield "keep", f"{found['seen']:,} of the {found['rows']:,} rows were set apart, as rows that it learned from."
    if unsure and found["metrics"]:
        yield "keep", "There was no telling whether it learned from any of these rows; any that it did flatter it."


def _of_comparison(found: Evaluation) -> Iterator[str]:
    if not (comparison := found["comparison"]):
        return
    for name, gap in comparison["differences"].items():
        low, high = gap["low"] or 0, gap["high"] or 0
        word = (
            "not clearly different from"
            if low <= 0 <= high
            else ("worse than", "better than")[(low > 0) == (name == "auc")]
        )
        yield f"In {gap['label']} it is {word} version {comparison['version']} ({gap['value']:+z.4f})."
