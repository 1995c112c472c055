"""The published files and excerpts, with the counts and sums that are known for them."""

import pandas as pd
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.readers import read_for_scoring

SPECIMENS = {
    "LoanStats3a_2014era_head.csv": (198, 2_288_825),
    "LoanStats3d_2018era_tail_with_trailer.csv": (1_097, 18_388_775),
    "kaggle_accepted_2018Q4_head.csv": (999, 15_552_200),
    "kaggle_accepted_with_trailer.csv": (998, 17_257_325),
    "wendykan_v2016_sample.csv": (1_000, 15_202_950),
    "trimmed_export_2007_2015.csv": (10_000, 148_587_275),
    "browseNotes_2013.csv": (434, 8_266_025),
    "primaryMarketNotes_browseNotes_1-RETAIL.csv": (58, 1_650_450),
    "api_listing_2015-08-10.json": (155, 2_345_525),
}


@pytest.mark.parametrize("name", SPECIMENS)
def test_specimens(real_data, name):
    path = real_data / "specimens" / name
    frame = read_for_scoring(LENDING_CLUB, path)
    assert (len(frame), frame["amount"].sum()) == SPECIMENS[name]
    if "status" in frame:
        store.load(LENDING_CLUB, path)
        assert (store.summary(LENDING_CLUB)["loans"], store.summary(LENDING_CLUB)["loan_amount"]) == SPECIMENS[name]


@pytest.mark.parametrize("name", [name for name in SPECIMENS if name.endswith(".csv")])
def test_specimens_after_a_trip_through_pandas(real_data, tmp_path, name):
    path = real_data / "specimens" / name
    table = pd.read_csv(path, skiprows=int("3a" in name), index_col=False, low_memory=False).head(150)
    expected = read_for_scoring(LENDING_CLUB, path).head(150)
    table["int_rate"] = table["int_rate"].astype(str).str.strip(" %").astype(float) / 100
    table.rename(columns=str.upper).to_csv(tmp_path / "a.csv", sep=";", decimal=",", encoding="utf-8-sig")
    table.to_excel(tmp_path / "a.xlsx", engine="xlsxwriter")
    assert_frame_equal(read_for_scoring(LENDING_CLUB, tmp_path / "a.csv"), expected)
    assert_frame_equal(read_for_scoring(LENDING_CLUB, tmp_path / "a.xlsx"), expected)


def test_the_main_files_and_what_overlaps_them(real_data, database):
    store.load(LENDING_CLUB, real_data / "specimens" / "LoanStats3a_2014era_head.csv")
    assert store.load(LENDING_CLUB, real_data / "loans_2007_2011.csv.gz").updated == 198
    store.load(LENDING_CLUB, real_data / "rejections_2009_2011.csv.gz")
    summary, loans = store.summary(LENDING_CLUB), store.loans(LENDING_CLUB)
    assert (summary["loans"], summary["loan_amount"], summary["rejections"]) == (42_535, 471_701_350, 330_161)
    assert loans["funded_amount"].sum() == 460_296_150
    assert (~loans["in_policy"]).sum() == 2_749
    assert set(loans["status"]) == {"paid", "charged_off"}

    export = real_data / "specimens" / "trimmed_export_2007_2015.csv"
    assert (
        store.load(LENDING_CLUB, export).added
        == (read_for_scoring(LENDING_CLUB, export)["issued"].dt.year() > 2011).sum()
    )


def test_the_bls_workbook(real_data):
    store.load(LENDING_CLUB, real_data / "ststdsadata.xlsx")
    rates = store.unemployment()
    assert rates["state"].n_unique() == 51
    assert not rates.select("state", "month").is_duplicated().any()
    assert rates.filter(state="AL")["rate"][0] == 6.7
