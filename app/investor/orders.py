"""What an investor may ask for. The form and the API are checked by the same model."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from loanforest.app import formats
from loanforest.app.fields import InvalidFields, Number, check
from loanforest.lending.portfolio.schemas import LARGEST_BUDGET, NOTE, NOTE_LIMITS, Order

MOST_LISTINGS = 50_000

Dollars = Annotated[float, Number(NOTE_LIMITS[0], LARGEST_BUDGET, "dollars")]
Percent = Annotated[float, Number(1, 100, "percent")]


class OrderForm(BaseModel):
    budget: Dollars = Field(description="What to invest, in dollars.")
    note: Annotated[float, Number(*NOTE_LIMITS, "dollars")] = Field(default=NOTE, description="The size of one note.")
    max_per_loan: Dollars | None = Field(default=None, description="The most to put in one loan, in dollars.")
    max_grade_percent: Percent | None = Field(default=None, description="The most of the budget in one grade.")
    max_state_percent: Percent | None = Field(default=None, description="The most of the budget in one state.")

    def order(self) -> Order:
        """Raises InvalidFields."""
        short = [name for name in ("budget", "max_per_loan") if (getattr(self, name) or self.note) < self.note]
        if short:
            note = formats.dollars(self.note, 2).removesuffix(".00")
            raise InvalidFields(dict.fromkeys(short, f"This must cover at least one note of {note}."))
        return Order(**{name: getattr(self, name) for name in OrderForm.model_fields})


def entries(values: Mapping[str, str]) -> dict[str, Any]:
    """The form's own fields, to carry from page to page. A blank budget is kept, since it is a mistake."""
    given = {name: values[name][:40] for name in OrderForm.model_fields if name in values}
    return {name: text for name, text in given.items() if text or name == "budget"}


def from_form(values: Mapping[str, str]) -> Order:
    """Raises InvalidFields."""
    return check(OrderForm, values, if_blank={"budget": "Enter the amount that you want to invest."}).order()
