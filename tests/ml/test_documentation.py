import re
from pathlib import Path

import pytest

import ml
from ml import forest, tree

PAGE = (Path(__file__).parent.parent.parent / "docs" / "library.md").read_text(encoding="utf-8")


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    assert len(examples) >= 6
    exec("\n".join(examples), {})


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor", "RandomSurvivalForest"])
def test_every_parameter_is_documented(name):
    assert [parameter for parameter in getattr(ml, name)().get_params() if f"`{parameter}`" not in PAGE] == []


@pytest.mark.parametrize("name", tree.__all__ + forest.__all__)
def test_a_docstring_stands_without_the_manual(name):
    estimator = getattr(ml, name)
    assert all(f"\n{parameter} : " in estimator.__doc__ for parameter in estimator().get_params())
    assert "docs/" not in estimator.__doc__
