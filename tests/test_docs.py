"""The manual keeps up with the product."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from loanforest.scripts.main import COMMANDS, main
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS_PAGE = (ROOT / "docs" / "commands.md").read_text()


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    (row,) = (line for line in COMMANDS_PAGE.splitlines() if line.startswith(f"| `loanforest {name}"))
    options = {p.opts[0] for p in main.get_command(None, name).params if isinstance(p, click.Option)}
    assert set(re.findall(r"`(--[a-z-]+)`", row)) == options


def test_every_setting_is_documented():
    settings = re.findall(r'environ\.get\("(\w+)"', (ROOT / "config.py").read_text())
    assert settings
    assert [name for name in settings if f"| `{name}` |" not in COMMANDS_PAGE] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def shell(script, folder):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tour_runs(tmp_path):
    assert re.search(r"probability,note\n0\.\d+,", shell(blocks(COMMANDS_PAGE, "sh")[0], tmp_path))


def test_the_analysts_pages_run_in_turn(tmp_path):
    for page, expected in {"data.md": "6,000", "models.md": "AUC", "studies.md": "Second study"}.items():
        assert expected in shell("".join(blocks((ROOT / "docs" / page).read_text(), "sh")), tmp_path)
    assert (tmp_path / "studies.html").exists()


@pytest.mark.parametrize(("page", "expected"), [("validation.md", "same rows"), ("losses.md", "What followed")])
def test_the_pages_about_ones_own_book_run(tmp_path, page, expected):
    assert expected in shell("".join(blocks((ROOT / "docs" / page).read_text(), "sh")), tmp_path)


def test_the_readmes_commands_run(tmp_path, book_file):
    (tmp_path / "book.csv").symlink_to(book_file)
    script = blocks(PAGES[0].read_text(), "sh")[1].removeprefix("source .venv/bin/activate")
    assert "AUC" in shell(script, tmp_path)


def test_help_imports_no_heavy_library():
    script = "import sys; from loanforest.scripts.main import main\n"
    script += "main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in loaded
    assert not {"numpy", "polars", "flask", "tqdm"} & set(loaded)


@pytest.mark.parametrize("page", [PAGES[0], ROOT / "docs" / "commands.md"], ids=lambda page: page.name)
def test_the_python_examples_run(page):
    (example,) = blocks(page.read_text(), "python")
    exec(example, {})
