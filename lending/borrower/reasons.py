"""The lead model's own contributions, in a borrower's words."""

from loanforest.lending.borrower.estimator import Estimator
from loanforest.lending.borrower.schemas import Reason, Values
from loanforest.lending.borrower.wording import value_words
from loanforest.lending.modelling import features

MAX_REASONS = 4
MIN_SHARE = 0.01  # of the weightiest reason


def explain(estimator: Estimator, values: Values, guessed: frozenset[str]) -> list[Reason]:
    model, profile = estimator.lead, estimator.profile
    sign = 1 if model.task == "approval" else -1
    own = model.input_values(values)
    gains = {name: sign * change for name, change in model.contributions(values).items() if change}
    reasons: list[Reason] = []
    for name in sorted(gains, key=lambda name: -abs(gains[name])):
        columns = features.columns_of(profile, [name])
        if not set(estimator.sources(columns)) <= values.keys() & estimator.questions.keys():
            continue
        if len(reasons) == MAX_REASONS or (reasons and abs(gains[name]) < MIN_SHARE * abs(gains[reasons[0].name])):
            break
        # A model may read a column in bands, but the borrower knows the figure that they typed.
        yours, typical = (value_words(profile, name, v) for v in (values.get(name, own[name]), model.typical[name]))
        if yours == typical:
            continue
        if guessed.intersection(estimator.sources(columns)):
            yours = f"about {yours}, going by your description"
        fact = f"{profile.variable(name).label}: {yours}."
        context = "" if model.typical[name] is None else f"For a typical borrower: {typical}."
        reasons.append(Reason(name, gains[name] > 0, fact, context))
    return reasons
