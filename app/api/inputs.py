"""What the four tasks take. The fields of a loan are the declared columns, so the API and the files agree on names."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from loanforest.app.applicants import Amount, Dti, Income, Score, Term
from loanforest.app.fields import Number
from loanforest.lending.readers import words
from loanforest.lending.readers.errors import BadValue
from loanforest.models.columns import COLUMNS, Column, Moment, Type

_DTI = "Monthly debt payments, without mortgage, rent or this loan, in percent of monthly income."

# Shown in the OpenAPI document, and asked of the server as it starts, to warm each model.
_APPROVAL: dict[str, Any] = {"amount": 10000, "credit_score": 740, "dti": 10}
_APPLICATION = {**_APPROVAL, "term": 36, "income": 60000}
_LISTING = {**_APPLICATION, "rate": 7.9, "sub_grade": "A4"}


class ApprovalRequest(BaseModel):
    """Only the three required fields affect the answer. Any other is accepted and not used."""

    model_config = ConfigDict(json_schema_extra={"examples": [_APPROVAL]})

    amount: Amount = Field(description="The amount asked for, in dollars.")
    credit_score: Score = Field(description="The FICO score.")
    dti: Dti = Field(description=_DTI)
    employment_years: Annotated[float, Number(0, 80)] | None = Field(
        default=None, description="Not used: most rejections record a default value here, so it would mislead."
    )


def _one_spelling(read: Callable[[str], object]) -> AfterValidator:
    def checked(text: str) -> object:
        try:
            return read(text)
        except BadValue as error:
            raise ValueError(f"This {error.reason.partition('. ')[0]}.") from None

    return AfterValidator(checked)


def _kind(column: Column) -> Any:
    if column.name == "credit_score":
        return Score
    if column.is_number:
        units: dict[Type, Any] = {Type.MONEY: "money", Type.PERCENT: "percent"}
        return Annotated[float, Number(*column.limits, units.get(column.type, ""))]
    if column.type is Type.FLAG:
        return bool
    text = Annotated[str, Field(max_length=100)]
    return Annotated[text, _one_spelling(words.READERS[column.name])] if column.name in words.READERS else text


def _description(column: Column) -> str:
    unit = "as YYYY-MM" if column.is_date else column.unit and f"in {column.unit}"
    return f"{column.label}{unit and ', '}{unit}."


_OPTIONAL: dict[str, Any] = {
    column.name: (_kind(column) | None, Field(default=None, description=_description(column)))
    for column in COLUMNS.values()
    if column.moment <= Moment.LISTING or column.name in ("id", "issued", "zip")
}
# An unknown field is refused, because a misspelt input would otherwise be scored as a missing one.
_Loan: Any = create_model("Loan", __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **_OPTIONAL)


class Application(_Loan):
    """A loan application, and whatever is known of its credit report."""

    model_config = ConfigDict(json_schema_extra={"examples": [_APPLICATION]})

    amount: Amount = Field(description="The amount asked for, in dollars.")
    term: Term = Field(description="36 or 60 months.")
    income: Income = Field(description="Yearly income before tax, in dollars.")
    dti: Dti = Field(description=_DTI)


class Listing(Application):
    """An application that has been listed, and so has a rate."""

    model_config = ConfigDict(json_schema_extra={"examples": [_LISTING]})

    rate: Annotated[float, Number(*COLUMNS["rate"].limits, "percent")] = Field(description="In percent a year.")
