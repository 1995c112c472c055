"""One cell at a time: what it is read as, or why it is refused."""

from datetime import date

import pytest

from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.readers import from_records
from tests.lending.readers.made import loan, read, rejection, text


def test_a_loan_is_read_in_our_names_and_units():
    assert read([loan()]).row(0, named=True) == {
        "id": "70001",
        "issued": date(2011, 12, 1),
        "zip": "060xx",
        "funded_amount": 12000,
        "in_policy": True,
        "amount": 12000,
        "term": 36,
        "employment_years": 10,
        "home_ownership": "rent",
        "income": 54000.5,
        "purpose": "credit_card",
        "state": "CT",
        "dti": 17.25,
        "credit_score": 735,
        "earliest_credit": date(1985, 1, 1),
        "revolving_utilization": 83.7,
        "verification": "source_verified",
        "sub_grade": "B2",
        "grade": "B",
        "rate": 10.65,
        "status": "paid",
        "total_payment": 14071.68,
        "last_payment": date(2014, 12, 1),
    }


DECEMBERS = ["Dec-11", "11-Dec", "DEC 2011", "December 29, 2011", "29-Dec-11", "Dez 11", "2011-12", "12/2011", "201112"]
DECEMBERS += ["2011-12-29T16:00:00.000-08:00", "12-05-2011 16:00:00", "12/29/2011", "29/12/2011", "01.12.2011", "40878"]


@pytest.mark.parametrize(
    ("heading", "cell", "name", "expected"),
    [
        *(("issue_d", cell, "issued", date(2011, 12, 1)) for cell in DECEMBERS),
        ("earliest_cr_line", "Jan-62", "earliest_credit", date(1962, 1, 1)),
        ("earliest_cr_line", "1-Jan", "earliest_credit", date(2001, 1, 1)),
        *(("loan_amnt", cell, "amount", 12000) for cell in ("$12,000", "12,000.00", "1.2e4", " 12 000 ", "12.000,00")),
        *(("annual_inc", cell, "income", None) for cell in ("", " ", "n/a", "NA", "null", "NaN", "#N/A")),
        *(("term", cell, "term", 60) for cell in ("60", "60.0", "60 Months", "5 years")),
        *(("emp_length", cell, "employment_years", 0) for cell in ("< 1 year", "0", "6 months")),
        *(("id", cell, "id", "70001") for cell in ("70001.0", "70,001", " 70001")),
        ("emp_length", "n/a", "employment_years", None),
        ("int_rate", "0.1065", "rate", 10.65),
        ("purpose", "Credit card refinancing", "purpose", "credit_card"),
        ("home_ownership", "NONE", "home_ownership", "other"),
        ("addr_state", "New York", "state", "NY"),
        ("zip_code", "6001", "zip", "060xx"),
        ("verification_status", "FALSE", "verification", "not_verified"),
        ("loan_status", "Late (16-30 days)", "status", "grace"),
        ("loan_status", "Late (31-120 days)", "status", "late"),
        ("loan_status", "Does not meet the credit policy. Status:Charged Off", "status", "charged_off"),
        ("loan_status", "Does not meet the credit policy. Status:Charged Off", "in_policy", False),
    ],
)
def test_spellings(heading, cell, name, expected):
    assert read([loan(**{heading: cell})])[name][0] == expected


@pytest.mark.parametrize(
    ("heading", "cell", "cause"),
    [
        ("loan_amnt", "about 5", "not a number"),
        ("loan_amnt", "1,2,3", "not a number"),
        ("loan_amnt", "-5", "not between"),
        ("loan_amnt", "inf", "not between"),
        ("loan_amnt", "12.500", "thousands separator"),
        ("int_rate", "106.5%", "not between 0 and 100 percent"),
        ("int_rate", "0.9", "percentage or a fraction"),
        ("fico_range_low", "7350", "not between"),
        ("issue_d", "03/04/2011", "day or the month first"),
        ("issue_d", "2011-13-01", "not a date"),
        ("issue_d", "Dec-3011", "year 3011"),
        ("loan_status", "Good", "not a loan status"),
        ("sub_grade", "H1", "not a sub-grade"),
        ("term", "long", "not a term"),
        ("id", "1.23457E+08", "spreadsheet has rounded"),
    ],
)
def test_a_bad_cell_is_named_with_its_line_and_column(heading, cell, cause):
    rows = [loan(0, desc="two\nlines"), loan(1), loan(2, **{heading: cell})]
    with pytest.raises(UserError, match=f"f.csv: line 5, column {heading}: '.*' .*{cause}"):
        read(rows)


def test_codes_for_unknown_in_rejections():
    ratios = ["-1%", "9999%", "99999%", "199998%", "0%", "250%"]
    frame = read([rejection(**{"Debt-To-Income Ratio": ratio, "Risk_Score": "0"}) for ratio in ratios])
    assert frame["dti"].to_list() == [None, None, None, None, 0, 250]
    assert frame["credit_score"].count() == 0


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        (["01/03/2010", "01/04/2011", "01/09/2011", "01/12/2011"], [3, 4, 9, 12]),
        (["03/01/2010", "04/01/2011", "09/01/2011", "12/01/2011"], [3, 4, 9, 12]),
        (["02/03/11", "25/04/11"], [3, 4]),
    ],
)
def test_other_dates_settle_the_order_of_day_and_month(cells, months):
    assert read([loan(issue_d=cell) for cell in cells])["issued"].dt.month().to_list() == months


def test_other_numbers_settle_the_decimal_mark():
    assert read("amount;dti\n12.000;10,5\n")["amount"][0] == 12000
    assert read("amount;dti\n12,000;10.5\n")["amount"][0] == 12000
    with pytest.raises(UserError, match="thousands separator"):
        read("amount;dti\n12,000;10\n")


def test_each_column_of_percentages_is_judged_alone():
    """A spreadsheet turns `10.65%` into 0.1065, but leaves a DTI that had no sign."""
    rows = [loan(int_rate="0.1065", revol_util="0.837", dti=dti) for dti in ("17.25", "0.4", "9")]
    assert read(rows).select("rate", "revolving_utilization", "dti").row(1) == (10.65, 83.7, 0.4)
    ratios = ["0.215", "0.1", "-0.01", "99.99", "0.33", "0.4", "0.05"]
    frame = read([rejection(**{"Debt-To-Income Ratio": ratio}) for ratio in ratios])
    assert frame["dti"].to_list() == [21.5, 10, None, None, 33, 40, 5]


def test_a_lone_small_dti_is_ambiguous_in_a_file_but_not_in_a_request():
    with pytest.raises(UserError, match="percentage or a fraction"):
        read("amount,dti\n5000,0.2\n")
    assert read("amount,dti\n5000,0.2%\n")["dti"][0] == 0.2
    assert from_records(LENDING_CLUB, [{"amount": 5000, "dti": 0.2}] * 200)["dti"][0] == 0.2


@pytest.mark.parametrize("heading", ["issue_d", "earliest_cr_line"])
def test_years_lost_by_a_spreadsheet_are_noticed(heading):
    with pytest.raises(UserError, match="spreadsheet may have replaced the years"):
        read([loan(**{heading: "2024-12-11"})])


def test_the_api_counts_employment_in_months():
    assert from_records(LENDING_CLUB, [{"loanAmount": 1, "empLength": 24}])["employment_years"][0] == 2
    assert from_records(LENDING_CLUB, [{"amount": 1, "employment_years": 24}])["employment_years"][0] == 10
    assert read("loanAmount,empLength\n1,0\n1,12\n")["employment_years"].to_list() == [0, 1]


def test_records_may_differ_in_their_fields_and_spellings():
    frame = from_records(LENDING_CLUB, [{"amount": 1000, "joint": True}, {"loanAmount": "2000", "unknown": [1]}])
    assert frame.to_dicts() == [{"joint": True, "amount": 1000}, {"joint": None, "amount": 2000}]
    with pytest.raises(UserError, match="item 2, column amount"):
        from_records(LENDING_CLUB, [{"amount": 1}, {"amount": {"a": 1}}])


def test_what_is_left_to_fund_is_kept_beside_an_issue_month():
    assert read("amount,issued,left_to_fund\n9000,2013-04,75\n")["left_to_fund"][0] == 75


def test_a_listing_has_its_month_and_what_is_left_to_fund():
    row = {"loan_amnt": 9000, "funded_amnt": 8750, "list_d": "04-03-2013 10:55:28"}
    assert read(text([row])).select("issued", "left_to_fund").row(0) == (date(2013, 4, 1), 250)


def test_a_joint_application_has_the_pairs_figures():
    rows = [loan(annual_inc_joint="109500", dti_joint="6.49"), loan(annual_inc_joint=" ", dti_joint="")]
    assert read(rows).select("income", "dti").rows() == [(109500, 6.49), (54000.5, 17.25)]


@pytest.mark.parametrize(
    ("months", "count", "name"),
    [
        ("mths_since_last_record", "pub_rec", "months_since_record"),
        ("mths_since_last_delinq", "delinq_2yrs", "months_since_delinquency"),
    ],
)
def test_zero_months_since_what_never_happened_means_none(months, count, name):
    rows = [loan(**{months: since, count: times}) for since, times in ((0, 0), (0, 1), (30, 0), (0, ""))]
    assert read(rows, columns=[name])[name].to_list() == [None, 0, 30, 0]


def test_a_vantage_score_counts_as_unknown_and_the_note_says_why():
    frame = read(
        [rejection(**{"Application Date": day}) for day in ("2013-11-04", "2013-11-05")], columns=["credit_score"]
    )
    assert frame["credit_score"].to_list() == [617, None]
    assert frame["_note"][0] is None and "VantageScore" in frame["_note"][1]
    assert read("amount,applied,fico\n5000,2016-01-05,700\n")["credit_score"][0] == 700


def test_a_band_of_scores_is_read_as_its_low_end():
    assert read("Amount.Requested,FICO.Range\n1,660-664\n1,780-784\n")["credit_score"].to_list() == [660, 780]
