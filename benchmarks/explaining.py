"""TreeSHAP beside the shap package's TreeExplainer, on the very same trees and one thread each."""

from typing import Any

import numpy as np

import ml
from benchmarks import tables
from benchmarks.harness import best_time, duration, markdown

ROWS = 10


def as_shap_model(model: Any) -> dict[str, Any]:
    """A fitted forest without categorical splits, in the form that shap takes for trees of any origin."""
    return {
        "trees": [_flatten(model.describe_tree(i, depth=900), model.n_estimators) for i in range(model.n_estimators)]
    }


def _flatten(root: dict[str, Any], n_trees: int) -> dict[str, np.ndarray]:
    nodes, links = [root], []
    for node in nodes:  # grows as it goes
        if node["leaf"] is None:
            links.append((len(nodes), len(nodes) + 1, len(nodes) + (not node["missing_left"])))
            nodes += [node["left"], node["right"]]
        else:
            links.append((-1, -1, -1))
    left, right, default = np.array(links).T
    return {
        "children_left": left,
        "children_right": right,
        "children_default": default,
        "features": np.array([node.get("feature", -1) for node in nodes]),
        "thresholds": np.array([np.inf if node.get("threshold") is None else node["threshold"] for node in nodes]),
        "values": np.array([[node["value"] / n_trees] for node in nodes]),
        "node_sample_weight": np.array([node["weight"] for node in nodes]),
    }


def compare(table: tables.Table, leaf: int) -> list[str]:
    import shap

    data = table.make()
    forest = ml.RandomForestClassifier if table.classify else ml.RandomForestRegressor
    model = forest(10 if leaf == 1 else 100, min_samples_leaf=leaf, random_state=0).fit(data.X, data.y)
    explainer, X = shap.TreeExplainer(as_shap_model(model.set_params(n_jobs=1))), data.X_test[:ROWS]
    contributions = model.contributions(X)[..., -1] if table.classify else model.contributions(X)
    difference = np.abs(contributions - explainer.shap_values(X)).max()
    ours = best_time(lambda: model.contributions(X), 0.3) / ROWS
    theirs = best_time(lambda: explainer.shap_values(X, check_additivity=False), 0.3) / ROWS
    cells = [table.name, leaf, model.n_estimators, duration(ours), duration(theirs)]
    return [*map(str, cells), f"{theirs / ours:.1f}×", f"{difference:.0e}"]


def main() -> None:
    chosen = [table for table in tables.available() if table.name in ("charge-off", "sub-grade", "tiny, numbers")]
    rows = [compare(table, leaf) for table in chosen for leaf in (1, 20)]
    print(markdown(["Table", "Leaf", "Trees", "Loanforest, a row", "shap", "Ratio", "Largest difference"], rows))


if __name__ == "__main__":
    main()
