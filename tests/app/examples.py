"""One applicant, as each interface takes them, and a way to read a page."""

import html
import re

FORM = {"amount": "$10,000", "term": "36", "income": "60,000", "debt": "500", "credit_score": "740"}
APPLICATION = {"amount": 10_000, "credit_score": 740, "dti": 10}
LISTING = {**APPLICATION, "term": 36, "income": 60_000, "rate": 10.65}
BOOK_FORM = {
    "principal_eur": "€9,000",
    "term_months": "36",
    "purpose": "Car",
    "net_monthly_income": "2,600",
    "monthly_debt_payments": "600",
    "housing": "Tenant",
    "years_employed": "4",
    "bureau_score": "600",
}


def words(response):
    """A page's text, without its tags."""
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())
