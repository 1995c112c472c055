"""Units that no cell states: fractions or percentages, months or years, thousands, the currency, the reporting lag."""

from collections import Counter

import numpy as np

from loanforest.lending.cashflows.amortization import payment
from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.evidence import quantile, ratio
from loanforest.lending.profile import Type

MAX_TERM = 480
_MAX_CHOICES = 12
_USUAL_LAG = 3  # default is commonly declared at 90 days


def settle_units(book: Book) -> None:
    for field in book.fields.values():
        if field.type is Type.PERCENT:
            _percent(field)
        elif field.type is Type.MONEY and field.heading.has("thousand"):
            field.set(scale=1000)
    _term(book)
    _thousands(book)
    _periods(book)


def is_mortgage(book: Book) -> bool:
    term, amount, headings = book.role("term"), book.role("amount"), [field.heading for field in book.fields.values()]
    if term and quantile(term.numbers) >= 120:
        return True
    secured = [
        heading for heading in headings if heading.first_of("questions") in ("ltv", "property_value", "occupancy")
    ]
    large = amount and quantile(amount.numbers) > 50_000 and not any(heading.has("vehicle") for heading in headings)
    return any(large or heading.has("property", "occupancy") for heading in secured)


def _percent(field: Field) -> None:
    field.set(unit="percent")
    positive = field.numbers[field.numbers > 0]
    small = quantile(positive, 0.9) < 1 if field.role == "rate" else quantile(positive) <= 1.2
    if field.heading.has("bps"):
        field.set(scale=0.01)
    elif small and not field.texts.str.contains("%", literal=True).any():
        field.set(unit="fraction")
    if field.role == "rate" and field.heading.has("monthly", "month"):
        field.set(scale=0.12 if field.heading.has("bps") else 12)


def _term(book: Book) -> None:
    term = book.role("term")
    if term is None:
        return
    if "unit" not in term.keys:
        years = not term.heading.has("month") if term.heading.has("year", "month") else _lasts_years(book, term)
        if years is None:
            years = is_mortgage(book)
            if years or term.highest <= 10:
                book.check(term, f"nothing states its unit, so it is read as {'years' if years else 'months'}")
        term.set(unit="years" if years else "months")
    per_cell = 12 if term.keys["unit"] == "years" else 1
    terms = np.unique(term.all_numbers)
    if len(impossible := terms[(terms < 1) | (terms > MAX_TERM)]):
        term.set(unknown=[*term.keys.get("unknown", []), *(impossible / per_cell).tolist()])
    if len(terms := np.unique(term.all_numbers)) <= _MAX_CHOICES:
        term.set(choices=terms.tolist())


def _lasts_years(book: Book, term: Field) -> bool | None:
    """Whether bare terms are years, by the instalments or by how long loans ran. None if nothing tells."""
    if term.highest > MAX_TERM / 12:
        return False
    amount, installment, rate = (book.role(role) for role in ("amount", "installment", "rate"))
    if amount and installment:
        months = np.maximum(term.numbers, 1)
        misses = [
            abs(
                np.log(quantile(ratio(installment.numbers, payment(amount.numbers, rate.numbers if rate else 8, each))))
            )
            for each in (months, 12 * months)
        ]
        if min(misses) < 0.5:
            return misses[1] < misses[0]
    issued, ended = book.role("issued"), book.role("ended") or book.role("last_payment")
    lives = quantile(ratio(ended.months - issued.months, term.numbers)) if issued and ended else np.nan
    return None if np.isnan(lives) else lives > 2


def _thousands(book: Book) -> None:
    """An income a hundred times smaller than the loan is in thousands, and so is a long loan far below the income."""
    amount, income, term = book.role("amount"), book.role("income"), book.role("term")
    if not amount or not income:
        return
    multiple = quantile(ratio(amount.numbers, income.numbers))
    if multiple > 100 and quantile(income.numbers) < 1000 and "scale" not in income.keys:
        small = income
    elif multiple < 0.1 and quantile(amount.numbers) < 1000 and term and quantile(term.numbers) >= 120:
        small = amount
    else:
        return
    small.set(scale=1000)
    book.check(small, f"it is read in thousands, going by {(amount if small is income else income).name}")


def _periods(book: Book) -> None:
    for field in book.fields.values():
        question = field.heading.first_of("questions")
        if field.type is Type.MONEY and (field.role == "income" or question in ("debt_payments", "expenses")):
            if field.heading.has("monthly", "month") or question == "debt_payments":
                field.set(per="month")
            if field.heading.has("annual", "year"):
                field.set(per="year")
    amount, income = book.role("amount"), book.role("income")
    if amount and income and "per" not in income.keys:
        monthly = quantile(ratio(amount.numbers, income.numbers)) > (12 if is_mortgage(book) else 1.5)
        # A business, or a buyer of a car or a home, may well borrow several years' income.
        monthly &= not income.heading.has("revenue") and not _beyond_monthly(book, income)
        income.set(per="month" if monthly else "year")
        book.check(
            income, f"nothing states its period, so by the size of the loans it is read as per {income.keys['per']}"
        )


def _beyond_monthly(book: Book, income: Field) -> bool:
    """Whether the instalments are too small a part of this income for it to be a month's."""
    installment = book.role("installment")
    return bool(installment and quantile(ratio(installment.numbers, income.numbers)) < 0.03)


def state_facts(book: Book, currency: str | None) -> None:
    """The lender's own keys, and each column's usual size, by which a file in other units is refused."""
    marks = Counter(field.currency for field in book.fields.values() if field.currency)
    if currency or marks:
        book.state("currency", currency or marks.most_common(1)[0][0], "" if currency else "from the file")
    elif any(field.type is Type.MONEY for field in book.fields.values()):
        book.notes.append(
            'The file names no currency, so money is shown as plain numbers. Set `currency`, such as "EUR".'
        )
    if book.role("issued") and book.has_status("running", "late").any() and book.has_status("defaulted").any():
        lag = _reporting_lag(book)
        basis = "assumed" if np.isnan(lag) or not book.role("ended") else "as in the file's defaults"
        lag = _USUAL_LAG if np.isnan(lag) else int(np.clip(round(lag), 0, 24))
        book.state("reporting_lag", lag, f"months from a missed payment until the default is on record, {basis}")
    _recovery_rate(book)
    for field in book.fields.values():
        sized = field.type is Type.PERCENT or field.role in ("amount", "income") or "scale" in field.keys
        if (sized or field.role == "term") and len(positive := field.numbers[field.numbers > 0]):
            ends = np.quantile(positive, [0.1, 0.9]) if sized else (field.all_numbers.min(), field.all_numbers.max())
            field.set(typical=[float(f"{end:.3g}") for end in ends])


def _recovery_rate(book: Book) -> None:
    def total(*roles: str) -> float:
        field = next(filter(None, map(book.role, roles)), None)
        return float(np.nansum(field.numbers[book.has_status("defaulted")])) if field else np.nan

    lost = (
        total("written_off")
        if book.role("written_off")
        else total("funded_amount", "amount") - total("principal_received")
    )
    recovered = total("recoveries") - np.nan_to_num(total("collection_fees"))
    if 0 < recovered < lost:
        book.state("recovery_rate", round(recovered / lost, 3), "of the principal lost, as in the file's defaults")


def _reporting_lag(book: Book) -> float:
    issued, ended, last = (book.role(role) for role in ("issued", "ended", "last_payment"))
    total, installment = book.role("total_payment"), book.role("installment")
    defaulted = book.has_status("defaulted")
    if last and not ended:  # the latest defaults on record missed their payment at least this long ago
        return max(_USUAL_LAG, quantile(last.months, 1) - quantile(last.months[defaulted], 1) - 1)
    if not issued or not ended:
        return np.nan
    if last:
        lags = ended.months - last.months - 1
    elif total and installment:
        lags = ended.months - issued.months - np.floor(ratio(total.numbers, installment.numbers) + 0.1) - 1
    else:  # the quickest defaults missed their first payment
        quickest = quantile((ended.months - issued.months - 1)[defaulted], 0.02)
        return quickest if defaulted.sum() >= 5 * evidence.MIN_ROWS and quickest <= 6 else np.nan
    return quantile(lags[defaulted])
