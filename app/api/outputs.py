"""What the four tasks answer, for the OpenAPI document. Probabilities and returns are fractions."""

from pydantic import BaseModel, Field

from loanforest.lending.tasks.base import About


class Answer(BaseModel):
    note: str | None = Field(description="How the input differs from what the model has seen, or null.")
    model: About


class Explained(Answer):
    reasons: list[str] = Field(
        default_factory=list, description="With `?reasons=true`: up to four things that count against it, worst first."
    )


class ApprovalAnswer(Explained):
    probability: float = Field(description="The chance that the application becomes a loan. Check `note` first.")
    average: float = Field(description="The share of all applications that became loans.")
    verdict: str | None = Field(description="The chance in plain words. Null when there is a `note`.")


class GradeAnswer(Explained):
    sub_grade: str = Field(description="One of the lender's grades.")
    grade_index: float = Field(description="Its place among them, unrounded. The best is 1.")


class QualityAnswer(Explained):
    charge_off_probability: float


class SurvivalAnswer(Answer):
    default_probability: float = Field(description="Over the whole term.")
    expected_return: float = Field(description="Annual, with cash reinvested, net of fees.")
    total_return: float = Field(description="Expected over the loan's life, as a share of the amount lent.")
    return_sd: float = Field(description="The standard deviation of one loan's total return.")
    score: float = Field(description="What tiers rank by. Higher is better.")
    tier: str
    wildcard: bool = Field(description="Whether the trees disagree about this loan unusually much.")
    cautious: bool = Field(description="Whether it is unlike the training data, so `expected_return` is marked down.")
