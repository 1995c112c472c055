"""Whole books of several kinds come out right as they stand."""

from datetime import date

import polars as pl
import pytest

from loanforest.lending.drafting import draft
from loanforest.lending.readers import read_for_scoring
from tests.lending.drafting import made
from tests.lending.drafting.made import drafted, inputs, roles


def using(profile, use):
    return {name for name, column in profile.columns.items() if column.use == use}


def test_the_sample_book_gets_the_profile_that_its_maker_would_write(book_file, book_profile):
    profile = draft([book_file]).profile
    assert roles(profile) == roles(book_profile)
    assert (profile.currency, profile.grades, profile.reporting_lag) == ("EUR", book_profile.grades, 3)
    for name, expected in book_profile.columns.items():
        for key in ("use", "values", "unknown", "per", "ask", "more_is"):
            assert getattr(profile.columns[name], key) == getattr(expected, key), (name, key)
    assert profile.columns["term_months"].choices == (12, 24, 36, 48)
    assert profile.columns["reminders_sent"].known == "outcome"


def test_a_german_consumer_book(tmp_path):
    profile = drafted(tmp_path, made.german(), separator=";").profile
    assert roles(profile) == {
        **{"id": "Vertragsnummer", "issued": "Auszahlungsdatum", "amount": "Kreditbetrag", "term": "Laufzeit"},
        **{"rate": "Sollzins", "installment": "Monatsrate", "income": "Nettoeinkommen", "score": "SCHUFA_Score"},
        **{"grade": "Risikoklasse", "status": "Vertragsstatus", "outstanding": "Restschuld"},
    }
    assert (profile.currency, profile.decimal_mark) == ("EUR", ",")
    assert profile.grades == ("Platin", "Gold", "Silber", "Bronze", "Basis")
    assert profile.columns["Vertragsstatus"].values["late"] == ("im Verzug",)
    assert profile.columns["Nettoeinkommen"].per == "month"
    assert using(profile, "protected") == {"Geburtsdatum", "Geschlecht", "PLZ"}
    assert using(profile, "ignored") == {"Nachname"}
    assert "Mahnungen" not in inputs(profile)

    read, true = read_for_scoring(profile, tmp_path / "book0.csv"), made.loans()
    for name, source in {
        "Kreditbetrag": "principal_eur",
        "Laufzeit": "term_months",
        "Sollzins": "interest_rate",
    }.items():
        assert read[name].to_list() == true[source].to_list()
    assert read["Auszahlungsdatum"].to_list() == true["paid_out_on"].dt.month_start().to_list()


def test_a_french_book_of_decisions(tmp_path):
    profile = drafted(tmp_path, made.french(), separator=";").profile
    assert profile.roles["decision"].values == {
        "approved": ("Accordé",),
        "declined": ("Refusé",),
        "withdrawn": ("Annulé",),
    }
    assert profile.roles["applied"].date_format == "day first"
    assert roles(profile)["amount"] == "Montant demandé (EUR)"
    assert using(profile, "protected") == {"Situation familiale"}
    assert "Frais de dossier" not in inputs(profile)
    assert profile.columns["Taux d'endettement"].more_is == "worse"
    assert profile.columns["Taux d'endettement"].from_form.startswith("100 * monthly_debt_payments")


def test_a_card_book_with_an_outcome_window(tmp_path):
    profile = drafted(tmp_path, made.cards()).profile
    columns = profile.columns
    assert (profile.outcome_months, columns["BAD 6M"].values) == (6, {"defaulted": ("Y",), "repaid": ("N",)})
    assert using(profile, "protected") == {"X7", "CUST AGE"}
    assert using(profile, "ignored") == {"CUSTOMER ID", "FOLD"}
    assert {"DAYS PAST DUE", "ACCOUNT AGE", "PAYMENT STATUS 1"} <= inputs(profile)
    assert (columns["UTILISATION"].unit, columns["UTILISATION"].more_is) == ("fraction", "worse")
    assert [columns[name].unknown for name in ("TIMES LATE 12M", "MONTHS SINCE DELINQUENCY")] == [(98,), (-999,)]
    assert (columns["PAYMENT STATUS 1"].unknown, columns["PAYMENT STATUS 1"].is_number) == ((), True)
    assert columns["EDUCATION"].type == "category"
    assert sum(column.ask for column in columns.values()) == 4


def test_a_mortgage_book_of_decisions(tmp_path):
    result = drafted(tmp_path, made.mortgages())
    profile, columns = result.profile, result.profile.columns
    assert columns["denied"].values == {"approved": ("0",), "declined": ("1",)}
    assert (columns["applicantIncome"].scale, columns["applicantIncome"].per) == (1000, "year")
    assert (columns["term"].unit, columns["term"].choices) == ("years", (180, 240, 360))
    assert (columns["DTI"].ranges, columns["DTI"].unknown) == ("middle", ("Exempt",))
    assert columns["purposeCode"].type == "category"
    assert "appraisedValue" in columns["LTV"].from_form
    assert using(profile, "protected") == {"censusTract", "ethnicity"}
    assert (columns["noteRate"].known, columns["q17"].known) == ("pricing", "outcome")
    # A score that all but decides is kept, and the user is told.
    assert (columns["creditScore"].use, columns["creditScore"].unknown) == ("input", (9999,))
    assert any(note.startswith("creditScore: it is kept") for note in result.notes)


def test_a_car_book(tmp_path):
    profile = drafted(tmp_path, made.cars()).profile
    assert (profile.currency, profile.grades) == ("USD", ("5", "4", "3", "2", "1"))
    assert profile.roles["issued"].date_format == "month first"
    assert profile.roles["term"].choices == (36, 48, 60, 72)
    assert profile.roles["status"].values == {"defaulted": ("Charged-Off", "Repossessed"), "repaid": ("Paid Off",)}
    assert inputs(profile) == {
        *("Amount Financed", "Vehicle Price", "Down Payment", "Vehicle Age"),
        *("Term", "Credit Tier", "Time Employed", "Annual Income"),
    }
    assert using(profile, "ignored") == {"Customer Name", "E-mail"}
    assert "Together with the amount" in profile.columns["Cash To Date"].why
    assert "only for defaulted loans" in profile.columns["Auction Proceeds"].why


def test_a_business_book_whose_term_is_a_leak(tmp_path):
    book = made.businesses()
    profile = drafted(tmp_path, book).profile
    assert inputs(profile) == {"SIC", "Loan_GBP_k", "Turnover", "Startup"}
    assert roles(profile) == {
        "issued": "Start_Date",
        "amount": "Loan_GBP_k",
        "income": "Turnover",
        "status": "Loan_Status",
    }
    assert (profile.currency, profile.roles["amount"].scale, profile.columns["SIC"].type) == ("GBP", 1000, "category")
    assert read_for_scoring(profile, tmp_path / "book0.csv")["Start_Date"][0] == date(2005, 1, 1)


def test_decisions_in_two_files_with_headings_of_their_own(tmp_path):
    book = made.make_book(3_000)
    declined = book.filter(pl.col("decision") == "Declined").select(
        "applied_on", "housing", amount_requested="principal_eur", fico="bureau_score", desk=pl.int_range(pl.len()) % 3
    )
    profile = drafted(tmp_path, declined, made.loans()).profile
    assert set(profile.rejections) == {"applied_on", "housing", "principal_eur", "bureau_score"}
    assert profile.columns["principal_eur"].headings == ("amount_requested",)
    assert profile.columns["desk"].use == "ignored"
    assert "net_monthly_income" in inputs(profile)


LEFT_OUT = {
    "prosper_2005_2014": "ClosedDate LP_ LoanCurrent LoanFirst LoanMonths LoanNumber ListingNumber "
    "LoanOriginationQ BorrowerState GroupKey MemberKey Investors",
    "sba_california": "Default ChgOff Term daysterm xx RealEstate Recession Selected Approval Name City Zip LoanNr",
    "taiwan_cards_2005": "ID SEX MARRIAGE AGE",
    "hmda_texas_2022": "applicant_",
    "heloc": "RiskPerformance",
}
KEPT = {
    "prosper_2005_2014": "Term CreditScoreRangeLower CurrentDelinq DebtTo Stated ProsperPrincipal BorrowerRate",
    "sba_california": "GrAppv NAICS NoEmp RevLineCr Portion",
    "taiwan_cards_2005": "PAY_ BILL_ LIMIT_BAL EDUCATION",
    "hmda_texas_2022": "loan_ income debt_ property_ occupancy_",
    "heloc": "External M N P Average",
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_real_books_keep_their_inputs_and_lose_their_leaks(real_data, name):
    path = real_data / "books" / f"{name}.csv.gz"
    profile = draft([path]).profile
    assert [each for each in inputs(profile) if each.startswith(tuple(LEFT_OUT[name].split()))] == []
    assert {each for each in profile.columns if each.startswith(tuple(KEPT[name].split()))} <= inputs(profile)
    assert any(column.ask for column in profile.columns.values())
    assert len(read_for_scoring(profile, path)) > 2_000
