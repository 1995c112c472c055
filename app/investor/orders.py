"""What an investor may ask for. The form and the API are checked by the same model."""

from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model

from loanforest.app.applicants import number_entry
from loanforest.app.fields import InvalidFields, Number, check
from loanforest.lending.portfolio.caveats import ENOUGH_LOANS
from loanforest.lending.portfolio.schemas import Order, settings
from loanforest.lending.profile import Profile

MAX_LISTINGS = 50_000
FIELDS = [field.name for field in fields(Order)]
_DESCRIPTIONS = {
    "budget": "What to invest.",
    "note": "The size of one note.",
    "max_per_loan": "The most to put in one loan.",
    "max_grade_percent": "The most of the budget in one grade.",
    "max_state_percent": "The most of the budget in one state or region.",
}


@lru_cache(maxsize=2)
def form(profile: Profile) -> type[BaseModel]:
    defaults = {"budget": ..., "note": profile.note}
    declared: dict[str, Any] = {}
    for name, (_, kind, low, high) in settings(profile).items():
        number: Any = Annotated[float, Number(low, high, kind)]
        field = Field(defaults.get(name), description=_DESCRIPTIONS[name])
        declared[name] = (number if name in defaults else number | None, field)
    return create_model("OrderForm", **declared)


def order(profile: Profile, checked: BaseModel) -> Order:
    """Raises InvalidFields."""
    wanted = Order(**{name: getattr(checked, name) for name in FIELDS})
    if problems := wanted.problems(profile):
        raise InvalidFields(problems)
    return wanted


def entries(values: Mapping[str, str]) -> dict[str, Any]:
    """The form's own fields, to carry from page to page. A blank budget is kept, since it is a mistake."""
    given = {name: values[name][:40] for name in FIELDS if name in values}
    return {name: text for name, text in given.items() if text or name == "budget"}


def filled_in(profile: Profile, values: Mapping[str, str]) -> dict[str, Any]:
    """What the form shows: the entries, or else a budget that is just enough to diversify."""
    defaults = {"budget": ENOUGH_LOANS * profile.note, "note": profile.note}
    return {name: number_entry(profile, value) for name, value in defaults.items()} | entries(values)


def from_form(profile: Profile, values: Mapping[str, str]) -> Order:
    """Raises InvalidFields."""
    if_blank = {"budget": "Enter the amount that you want to invest."}
    return order(profile, check(form(profile), filled_in(profile, values), if_blank, profile))
