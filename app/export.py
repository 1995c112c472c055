"""Sections as one HTML file that needs no server and no network."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from loanforest.app import templating
from loanforest.lending.reporting.charts import Section


def standalone_page(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(loader=PackageLoader("loanforest.app"), autoescape=True)
    templating.configure(environment)
    return environment.get_template("standalone.html").render(title=title, sections=sections, inline=_inline)


def _inline(name: str) -> Markup:
    return Markup((templating.STATIC / name).read_text(encoding="utf-8"))
