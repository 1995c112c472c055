"""The tables and the chart of `benchmarks.forests`."""

from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

from benchmarks.harness import duration, markdown
from benchmarks.peers import LIBRARIES, OURS, SKLEARN

SPEEDS = {"fit": "Fit", "batch": "Batch prediction", "one": "One row"}
COSTS = {"size": "Pickled size", "memory": "Peak memory of a fit"}


class Case(NamedTuple):
    table: str
    leaf: str
    shape: list[int]
    timed: dict[str, dict[str, Any]]  # by library, without those that ran out of time
    score: float
    score_gap: float  # ours less scikit-learn's, over the seeds that both ran

    @property
    def name(self) -> str:
        return f"{self.table}, leaf {self.leaf}"

    def ratio(self, measure: str, library: str) -> float:
        return self.timed[library][measure] / max(self.timed[OURS][measure], 1e-9)

    def fastest_peer(self, measure: str) -> str:
        return min(set(self.timed) - {OURS}, key=lambda library: self.timed[library][measure])


def timed_cases(results: dict[str, Any]) -> list[Case]:
    cases = []
    for key, case in results.items():
        timed = {library: runs["0"] for library, runs in case["runs"].items() if runs.get("0")}
        if OURS in timed and SKLEARN in timed:
            ours, theirs = case["runs"][OURS], case["runs"][SKLEARN]
            seeds = [seed for seed in ours if ours[seed] and theirs.get(seed)]
            score, their_score = (fmean(runs[seed]["score"] for seed in seeds) for runs in (ours, theirs))
            table, leaf = key.split("/")
            cases.append(Case(table, leaf, case["shape"], timed, score, score - their_score))
    return cases


def _times(ratio: float) -> str:
    text = f"{ratio:.{0 if ratio >= 20 else 1}f}×"
    return text if ratio >= 1 else f"**{text}**"


def summary(cases: list[Case]) -> str:
    rows = []

    def add(title: str, ratios: list[float]) -> None:
        worst = min(range(len(cases)), key=ratios.__getitem__)
        rows.append([title, _times(geometric_mean(ratios)), f"{_times(ratios[worst])} ({cases[worst].name})"])

    for measure, title in SPEEDS.items():
        add(f"{title}: faster than scikit-learn", [case.ratio(measure, SKLEARN) for case in cases])
        add(f"{title}: faster than the fastest peer", [c.ratio(measure, c.fastest_peer(measure)) for c in cases])
    for measure, title in COSTS.items():
        add(f"{title}: less than scikit-learn", [case.ratio(measure, SKLEARN) for case in cases])
    worst = min(cases, key=lambda case: case.score_gap)
    mean_gap = f"{fmean(case.score_gap for case in cases):+.4f} (plain mean)"
    rows.append(["AUC or R², less scikit-learn's", mean_gap, f"{worst.score_gap:+.4f} ({worst.name})"])
    return markdown(["Measure", "Geometric mean", "Worst case"], rows)


def details(cases: list[Case]) -> str:
    rows = []
    for case in cases:
        row = [case.table, f"{case.shape[0]:,} × {case.shape[1]}", case.leaf]
        for measure in SPEEDS:
            peer = case.fastest_peer(measure)
            row += [duration(case.timed[OURS][measure]), _times(case.ratio(measure, SKLEARN))]
            row += [f"{_times(case.ratio(measure, peer))} {peer}"]
        row += [f"{case.score:.3f} ({case.score_gap:+.4f})", *(_times(case.ratio(cost, SKLEARN)) for cost in COSTS)]
        rows.append(row)
    speeds = [title for name in ("Fit", "Batch", "One row") for title in (name, "scikit-learn", "Fastest peer")]
    late = [f"{library} on {case.name}" for library in LIBRARIES for case in cases if library not in case.timed]
    note = f"\nNot finished: {'; '.join(late)}.\n" if late else ""
    return markdown(["Table", "Shape", "Leaf", *speeds, "AUC or R² (gap)", "Size", "Memory"], rows) + note


def draw(cases: list[Case], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 1.6 + 0.27 * len(cases)), layout="constrained")
    panels = figure.subplots(1, len(SPEEDS), sharey=True)
    styles = dict(zip(LIBRARIES, ["o#0b6e4f", "|#555555", "s#0072b2", "^#e69f00", "D#cc79a7"], strict=True))
    for panel, (measure, title) in zip(panels, SPEEDS.items(), strict=True):
        for library, style in styles.items():
            shown = [(row, case) for row, case in enumerate(cases) if library in case.timed]
            speeds = [case.ratio(measure, SKLEARN) / case.ratio(measure, library) for _, case in shown]
            size = 50 if library in (OURS, SKLEARN) else 22
            panel.scatter(speeds, [row for row, _ in shown], size, style[1:], marker=style[0], label=library, zorder=2)
        panel.set(title=title, xscale="log", xlabel="Speed against scikit-learn (right is faster)")
        panel.xaxis.set_major_formatter(lambda value, _: f"{value:g}×")
        panel.tick_params(which="minor", labelbottom=False)
        panel.grid(color="#e6e6e6")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(cases)), [case.name for case in cases])
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(styles), frameon=False)
    figure.savefig(path, dpi=100)
