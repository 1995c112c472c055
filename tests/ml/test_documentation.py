import re
from pathlib import Path

import pytest

import ml

PAGE = (Path(__file__).parent.parent.parent / "docs" / "library.md").read_text(encoding="utf-8")


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    assert len(examples) >= 6
    exec("\n".join(examples), {})


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor", "RandomSurvivalForest"])
def test_every_parameter_is_documented(name):
    assert [parameter for parameter in getattr(ml, name)().get_params() if f"`{parameter}`" not in PAGE] == []
