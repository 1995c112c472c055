"""Forms and the API are checked by the same pydantic models, built from these parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from loanforest.lending.errors import UserError
from loanforest.lending.readers import form_numbers

Checked = TypeVar("Checked", bound=BaseModel)


class InvalidFields(UserError):
    def __init__(self, fields: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {problem}" for name, problem in fields.items()))
        self.fields = fields


@dataclass(frozen=True)
class Number:
    """A number within limits, or text such as "$12,000". Use it as `Annotated[float, Number(...)]`."""

    low: float
    high: float
    unit: form_numbers.Unit = ""

    def read(self, value: object) -> float:
        number = form_numbers.number(value, self.unit)
        if not self.low <= number <= self.high:
            raise ValueError(self._limits())
        return float(number)

    def _limits(self) -> str:
        if self.unit == "dollars":
            return f"Enter an amount from ${self.low:,.0f} to ${self.high:,.0f}."
        return f"Enter a {'percentage' if self.unit else 'number'} from {self.low:,.10g} to {self.high:,.10g}."

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            self.read, core_schema.float_schema(ge=self.low, le=self.high)
        )


def check(model: type[Checked], values: Mapping[str, Any], if_blank: Mapping[str, str] | None = None) -> Checked:
    """Validate a form or a JSON object, in which blank and null mean absent. Raises InvalidFields.

    `if_blank` words the complaint about an absent field.
    """
    given = {name: value for name, value in values.items() if not _is_blank(value)}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = {".".join(map(str, found["loc"])) or "body": _sentence(found) for found in error.errors()[:20]}
        problems |= {name: text for name, text in (if_blank or {}).items() if name in problems and name not in given}
        raise InvalidFields(problems) from None


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _sentence(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "missing":
            return "This is needed."
        case "extra_forbidden":
            return "There is no such field. /api/v1/openapi.json lists them."
        case "value_error":
            return str(problem["ctx"]["error"])
    return f"{problem['msg']}."
