"""Forms and the API check their entries with the same parts, and so refuse the same things in the same words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from loanforest.lending.errors import UserError
from loanforest.lending.profile import Column, Profile, Type
from loanforest.lending.readers.numbers import typed_number
from loanforest.lending.reporting.money import money

Checked = TypeVar("Checked", bound=BaseModel)

HUGE = 1e12  # no limit in practice, yet every sum and product stays finite
MAX_PROBLEMS = 20


class InvalidFields(UserError):
    def __init__(self, fields: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {problem}" for name, problem in fields.items()))
        self.fields = fields


@dataclass(frozen=True)
class Number:
    """A number within limits, or text such as "12k". Use it as `Annotated[float, Number(...)]`."""

    low: float
    high: float
    kind: str = "number"  # or "money" or "percent"

    @classmethod
    def of(cls, column: Column) -> "Number":
        """These bound what can be true. Whether a model has seen the like is for the model to say."""
        largest = 1e9 if column.type is Type.COUNT else HUGE
        return cls(*column.accepts or column.limits or (-largest, largest), column.type)

    def read(self, value: object, profile: Profile | None = None) -> float:
        return self.within(self.parse(value, profile), profile)

    def parse(self, value: object, profile: Profile | None = None) -> float:
        currency, mark = (profile.currency, profile.decimal_mark) if profile else (None, None)
        return typed_number(value, self.kind, currency, mark)

    def within(self, number: float, profile: Profile | None = None) -> float:
        if not self.low <= number <= self.high:
            raise ValueError(self.complaint(profile))
        return float(number)

    def complaint(self, profile: Profile | None) -> str:
        if self.kind == "money":
            low, high = (money(end, profile.currency if profile else None, None) for end in (self.low, self.high))
            return f"Enter an amount from {low} to {high}."
        noun = "percentage" if self.kind == "percent" else "number"
        return f"Enter a {noun} from {self.low:,.15g} to {self.high:,.15g}."

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["number", "string"], "minimum": self.low, "maximum": self.high, "pattern": "[0-9]"}

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(lambda value, info: self.read(value, info.context))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return self.json_schema()


def check(
    model: type[Checked],
    values: Mapping[str, Any],
    if_blank: Mapping[str, str] | None = None,
    profile: Profile | None = None,
) -> Checked:
    """Validate a form or a JSON object, in which blank and null mean absent. Raises InvalidFields.

    `if_blank` words the complaint about an absent field, and `profile` gives the currency and the decimal mark.
    """
    given = {name: value for name, value in values.items() if not is_blank(value)}
    try:
        return model.model_validate(given, context=profile)
    except ValidationError as error:
        found = problems(error)
        found |= {name: text for name, text in (if_blank or {}).items() if name in found and name not in given}
        raise InvalidFields(found) from None


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def problems(error: ValidationError) -> dict[str, str]:
    found = error.errors(include_url=False, include_input=False)[:MAX_PROBLEMS]
    return {".".join(map(str, each["loc"])) or "body": _sentence(each) for each in found}


def _sentence(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "missing":
            return "This is needed."
        case "extra_forbidden":
            return "There is no such field. /api/v1/openapi.json lists them."
        case "value_error":
            return str(problem["ctx"]["error"])
    return f"{problem['msg']}."
