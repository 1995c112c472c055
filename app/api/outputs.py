"""What the four tasks answer. Probabilities and returns are fractions."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Note = Annotated[str | None, Field(description="How the input differs from what the model has seen, or null.")]


class ModelUsed(BaseModel):
    """Which model gave the answer, and the months that it learned from."""

    task: str
    source: Literal["starter", "trained"]
    first_month: str
    last_month: str
    synthetic: bool = Field(description="Whether it learned from `loanforest sample` and not from real loans.")
    description: str


class ApprovalAnswer(BaseModel):
    probability: float = Field(description="The chance that the application becomes a loan. Check `note` first.")
    average: float = Field(description="The share of all applications that became loans.")
    verdict: str | None = Field(description="The chance in plain words. Null when there is a `note`.")
    note: Note
    model: ModelUsed


class GradeAnswer(BaseModel):
    sub_grade: str = Field(description="A1 to G5.")
    grade_index: float = Field(description="A1 = 1 to G5 = 35, unrounded.")
    note: Note
    model: ModelUsed


class QualityAnswer(BaseModel):
    charge_off_probability: float
    note: Note
    model: ModelUsed


class SurvivalAnswer(BaseModel):
    default_probability: float = Field(description="Over the whole term.")
    expected_return: float = Field(description="Annual, with cash reinvested, net of fees.")
    total_return: float = Field(description="Expected over the loan's life, on each dollar lent.")
    return_sd: float = Field(description="The standard deviation of one loan's total return.")
    score: float = Field(description="What tiers rank by. Higher is better.")
    tier: str
    wildcard: bool = Field(description="Whether the trees disagree about this loan unusually much.")
    cautious: bool = Field(description="Whether it is unlike the training data, so `expected_return` is marked down.")
    note: Note
    model: ModelUsed
