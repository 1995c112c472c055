"""Made-up books of several kinds, each under other headings and conventions than the sample's."""

from datetime import date

import numpy as np
import polars as pl

from loanforest.lending.drafting import Hints, draft
from loanforest.lending.sample_book import make_book


def drafted(folder, *frames, separator=",", roles=None, **values):
    paths = [folder / f"book{place}.csv" for place in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        frame.write_csv(path, separator=separator)
    return draft(paths, Hints(roles or {}, values))


def roles(profile):
    return {role: column.name for role, column in profile.roles.items()}


def inputs(profile):
    return {name for name, column in profile.columns.items() if column.use == "input"}


def loans(rows=3_000):
    return make_book(rows).filter(pl.col("decision") == "Approved").drop("decision", "applied_on", "remark")


def chance(rng, log_odds):
    return rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def continental(name, suffix=""):
    """12.500,00"""
    return pl.col(name).map_elements(
        lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")) + suffix, return_dtype=pl.String
    )


def german():
    states = {"Repaid": "getilgt", "Written off": "ausgefallen", "In arrears": "im Verzug", "Active": "laufend"}
    colours = dict(zip(["R1", "R2", "R3", "R4", "R5"], ["Platin", "Gold", "Silber", "Bronze", "Basis"], strict=True))
    return loans().select(
        Vertragsnummer=pl.format("K-{}", "application_no"),
        Nachname=pl.format("Muster{}", pl.int_range(pl.len()) % 900),
        Geburtsdatum=(pl.date(1960, 1, 1) + pl.duration(days=pl.int_range(pl.len()) * 37 % 12_000)).dt.strftime(
            "%d.%m.%Y"
        ),
        Geschlecht=pl.col("sex").replace({"F": "w", "M": "m"}),
        PLZ=(pl.int_range(pl.len()) * 7919 % 9_000 + 1_000).cast(pl.String).str.zfill(5),
        Auszahlungsdatum=pl.col("paid_out_on").dt.strftime("%d.%m.%Y"),
        Kreditbetrag=continental("principal_eur", " €"),
        Laufzeit=pl.col("term_months") // 12,
        Sollzins=continental("interest_rate", " %"),
        Monatsrate=continental("instalment_eur", " €"),
        Nettoeinkommen=continental("net_monthly_income"),
        Verwendungszweck="purpose",
        SCHUFA_Score="bureau_score",
        Risikoklasse=pl.col("risk_class").replace(colours),
        Vertragsstatus=pl.col("contract_state").replace(states),
        Restschuld=continental("principal_outstanding"),
        Mahnungen="reminders_sent",
    )


def french():
    decisions = {"Approved": "Accordé", "Declined": "Refusé", "Withdrawn": "Annulé"}
    columns = {
        "Date de la demande": pl.col("applied_on").dt.strftime("%d/%m/%Y"),
        "Montant demandé (EUR)": pl.col("principal_eur"),
        "Durée (mois)": pl.col("term_months"),
        "Revenu mensuel": pl.col("net_monthly_income"),
        "Taux d'endettement": (100 * pl.col("monthly_debt_payments") / pl.col("net_monthly_income")).round(1),
        "Situation familiale": pl.when(pl.col("sex") == "F").then(pl.lit("Marié")).otherwise(pl.lit("Célibataire")),
        "Logement": pl.col("housing"),
        "Décision": pl.col("decision").replace(decisions),
        "Taux nominal": pl.col("interest_rate"),
        "Frais de dossier": pl.when(pl.col("decision") == "Approved").then(50).otherwise(0),
    }
    return make_book(2_000).select(**columns)


def cards(rows=3_000):
    rng = np.random.default_rng(1)
    use, late = rng.beta(2, 3, rows), rng.poisson(0.4, rows)
    bad = chance(rng, -3 + 3 * use + 0.7 * late)
    columns = {
        "CUSTOMER ID": rng.permutation(rows) + 50_000,
        "CREDIT LIMIT": rng.integers(5, 200, rows) * 100,
        "UTILISATION": use.round(3),
        "TIMES LATE 12M": np.where(rng.random(rows) < 0.02, 98, late),
        "DAYS PAST DUE": late * rng.integers(0, 30, rows),
        "PAYMENT STATUS 1": np.clip(late - rng.integers(0, 3, rows), -2, 8),
        "MONTHS SINCE DELINQUENCY": np.where(late == 0, -999, rng.integers(0, 60, rows)),
        "EDUCATION": rng.integers(1, 5, rows),
        "X7": rng.choice(["male", "female"], rows),
        "CUST AGE": rng.integers(18, 80, rows),
        "ACCOUNT AGE": rng.integers(1, 200, rows),
        "FOLD": rng.integers(0, 5, rows),
        "BAD 6M": np.where(bad, "Y", "N"),
    }
    return pl.DataFrame(columns)


def mortgages(rows=3_000):
    rng = np.random.default_rng(2)
    income, score = np.exp(rng.normal(4.5, 0.4, rows)).round(), rng.integers(560, 850, rows)
    value = (income * rng.uniform(2.5, 5, rows)).round() * 1000
    amount = (value * rng.uniform(0.5, 0.97, rows)).round(-3)
    dti = rng.integers(10, 65, rows)
    denied = chance(rng, (660 - score) / 15 + (dti - 40) / 20)
    columns = {
        "loanAmount": amount,
        "applicantIncome": income,
        "appraisedValue": value,
        "LTV": (amount / value).round(3),
        "DTI": np.select(
            [dti < 20, dti < 30, dti > 60, dti == 33], ["<20%", "20%-<30%", ">60%", "Exempt"], dti.astype(str)
        ),
        "creditScore": np.where(rng.random(rows) < 0.01, 9999, score),
        "term": rng.choice([15, 20, 30], rows),
        "purposeCode": rng.choice([1, 2, 31, 32], rows),
        "censusTract": rng.integers(1000, 9999, rows),
        "ethnicity": rng.integers(1, 4, rows),
        "noteRate": pl.Series(np.where(denied, np.nan, rng.uniform(3, 7, rows).round(3))).fill_nan(None),
        "q17": pl.Series(np.where(denied & (rng.random(rows) < 0.6), rng.integers(1, 9, rows), np.nan)).fill_nan(None),
        "denied": denied.astype(int),
    }
    return pl.DataFrame(columns)


def cars(rows=3_000):
    rng = np.random.default_rng(3)
    price = rng.integers(80, 450, rows) * 100
    down = (price * rng.uniform(0, 0.4, rows)).round(-1)
    tier = rng.integers(1, 6, rows)  # 5 is best
    bad = chance(rng, 0.5 - 0.6 * tier)
    days = pl.Series(np.datetime64("2015-01-01") + rng.integers(0, 1500, rows))
    dollars = lambda values: [f"${value:,.2f}" for value in values]  # noqa: E731
    columns = {
        "Contract Date": days.dt.strftime("%m/%d/%Y"),
        "Amount Financed": dollars(price - down),
        "Vehicle Price": dollars(price),
        "Down Payment": dollars(down),
        "Vehicle Age": rng.integers(0, 9, rows),
        "Term": [f"{months} months" for months in rng.choice([36, 48, 60, 72], rows)],
        "Credit Tier": tier,
        "Time Employed": rng.choice(["< 1 year", "2 years", "5 years", "10+ years"], rows),
        "Annual Income": dollars(rng.integers(20, 150, rows) * 1000),
        "Customer Name": [f"Driver {row}" for row in range(rows)],
        "E-mail": [f"driver{row}@example.com" for row in range(rows)],
        "State": rng.choice(["TX", "OH", "CA"], rows),
        "Auction Proceeds": dollars(bad * (rng.random(rows) < 0.4) * price * 0.3),
        "Cash To Date": dollars((price - down) * np.where(bad, rng.uniform(0, 0.9, rows), rng.uniform(1, 1.3, rows))),
        "Outcome": np.where(bad, rng.choice(["Repossessed", "Charged-Off"], rows), "Paid Off"),
    }
    return pl.DataFrame(columns)


def businesses(rows=3_000):
    """A default cuts the recorded term short, and other columns are made from that."""
    rng = np.random.default_rng(4)
    day = (date(2005, 1, 1) - date(1960, 1, 1)).days + np.sort(rng.integers(0, 3_000, rows))
    young = rng.random(rows) < 0.3
    bad = chance(rng, -1.5 + young)
    term = np.where(bad, rng.integers(1, 200, rows), rng.choice([60, 84, 120, 240], rows))
    columns = {
        "InSample": rng.integers(0, 2, rows),
        "Seq": np.arange(rows) * 3 + rng.integers(0, 3, rows),
        "Company": [f"Firm {row} Ltd" for row in range(rows)],
        "SIC": rng.choice([5812, 7011, 1520, 8011], rows),
        "Start_Date": day,
        "Fiscal_Year": 1960 + (day / 365.25).astype(int),
        "Base_Index": (
            np.sin(pl.Series(day - 3653, dtype=pl.Int32).cast(pl.Date).dt.month_start().to_physical().to_numpy()) + 2
        ).round(2),
        "Loan_GBP_k": rng.integers(10, 500, rows),
        "Turnover": rng.integers(100, 5_000, rows) * 1_000,
        "Startup": np.where(young, "Yes", "No"),
        "Tenor": term,
        "v1": term * 30,
        "v2": day + term * 30,
        "v3": (term >= 240).astype(int),
        "Loan_Status": np.where(bad, "WRITTEN OFF", "SETTLED"),
        "Default": bad.astype(int),
        "v4": np.where(bad, "B", "G"),
    }
    return pl.DataFrame(columns)
