"""Whole files, as they are published and as people save them."""

import bz2
import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from loanforest.lending.errors import UserError
from loanforest.lending.readers import cells, delimited
from tests.lending.readers.made import loan, read, text

ROWS = [loan(number, desc='a "note",\nover two lines') for number in range(30)]
TEXT = text(ROWS)
HEADER, BODY = TEXT.split("\n", 1)
TRAILER = "Total amount funded in policy code 1: 460296150"


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(*sheets, far_cell=None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"strings_to_numbers": True}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        if far_cell:
            sheet.write(far_cell, 1)
    return buffer.getvalue()


GRID = list(csv.reader(io.StringIO(TEXT)))
SAVED = {
    "title and blank lines": f"Notes offered by Prospectus\n\n{TEXT}\n\n{TRAILER}\n",
    "trailer in mid-file": f"{text(ROWS[:9])}{TRAILER}{',' * 21}\n" + text(ROWS[9:]).split("\n", 1)[1],
    "section line": f"{text(ROWS[:9])}\nLoans that do not meet the credit policy\n" + text(ROWS[9:]).split("\n", 1)[1],
    "two files joined": text(ROWS[:9]) + text(ROWS[9:]),
    "row of totals": f"{TEXT}Total,360000{',' * 20}\n",
    "totals labelled in an unread column": f"{TEXT},360000{',' * 11}Total:{',' * 9}\n\n",
    "totals in a workbook": workbook([*GRID, ["", "360000", *[""] * 10, "Grand total"]]),
    "a last loan that says total": text([*ROWS[:-1], loan(29, desc="Total")]),
    "byte-order mark and CRLF": "\ufeff" + text(ROWS, lineterminator="\r\n", quoting=csv.QUOTE_ALL),
    "no final newline": TEXT.rstrip(),
    "capitals": f"{HEADER.upper().replace('_', ' ')}\n{BODY}",
    "tabs": text(ROWS, delimiter="\t"),
    "semicolons and decimal commas": text(ROWS, delimiter=";").replace(".", ","),
    "separator ending each row": f"{HEADER}\n" + BODY.replace("Dec-2014\n", "Dec-2014,\n"),
    "Windows-1252": TEXT.replace("note", "noté").encode("cp1252"),
    "pandas with its index": pd.read_csv(io.StringIO(f"{TEXT}{TRAILER}\n")).to_csv(),
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped(**{"loans.csv": TEXT, "__MACOSX/._loans.csv": "x"}),
    "gzip in zip": zipped(**{"loans.csv.gz": gzip.compress(TEXT.encode())}),
    "xlsx": workbook([["Read me"]], [["A title"], [], *GRID, [TRAILER]]),
    "json": json.dumps({"loans": ROWS}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_frame(form):
    assert len(read(TEXT)) == 30
    assert_frame_equal(read(SAVED[form]), read(TEXT))


REFUSED = {
    "is empty": "",
    "no header": "a,b\n1,2\n",
    "not UTF-8": TEXT.encode("utf-16"),
    "line 2 should have 22 cells, but has 3. The file may be cut short": f"{HEADER}\n70001,12000,120",
    "line 62 should have 22 cells, but has 23": TEXT + text([loan(desc="x")]).split("\n")[1].replace("x,c", "x,y,c"),
    "line 60 never ends": TEXT[: TEXT.rindex("over")],
    "line 2 has a stray quotation mark": text([loan(desc="5 pipe")] * 2).replace("5 pipe", '5" pipe'),
    "'loan_amnt' appears twice": "loan_amnt,dti,loan_amnt\n1,2,3\n",
    "cut short or damaged": gzip.compress(TEXT.encode())[:-30],
    "file is cut short": zipped(a=TEXT)[:-30],
    "are too short": HEADER + "\nx" * 200_000,
    "header, but no rows": HEADER + "\n" * 200_000,
    "too long for this column": text([loan(emp_length="1" + " " * 5000 + "x")]),
    "a PDF": b"%PDF-1.7\n",
    "a picture": b"\x89PNG\r\n\x1a\n" + bytes(50),
    r"OpenDocument file \(.ods\). Save it as": zipped(**{"META-INF/manifest.xml": "<", "content.xml": "<"}),
    "a Word document": zipped(**{"word/document.xml": "<"}),
    r"old Office file \(.xls\)": b"\xd0\xcf\x11\xe0" + bytes(50),
    "a web page": "<!DOCTYPE html><p>Sign in, please</p>",
    "another archive": bz2.compress(TEXT.encode()),
    "holds 2 files": zipped(a=TEXT, b=TEXT),
    "both hold data": workbook(GRID, GRID),
    "workbook is too large": workbook(GRID, far_cell="XFD1048576"),
    "stray value .* row 900,000, column 22": workbook(GRID, far_cell="B900000"),
    "workbook is damaged": zipped(**{"xl/workbook.xml": "<"}),
    "row 3, column loan_amnt": workbook([[], ["loan_amnt", "dti"], ["some", 5]]),
    "JSON cannot be read": '{"loans": [',
    "list of objects": '{"loans": 3}',
    "unemployment rates": "state,month,rate\nCA,2011-01,12.1\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_unusable_file_is_refused_with_its_cause(cause):
    with pytest.raises(UserError, match=f"^f.csv: .*{cause}"):
        read(REFUSED[cause])


def test_a_row_with_gaps_is_still_a_row():
    assert read("amount,dti,purpose\n,12,car\n5000,,\n,,\n").rows() == [(None, "car", 12), (5000, None, None)]


def test_a_worded_value_is_not_taken_for_a_remark():
    assert read("amount,purpose\n,home improvement\n").rows() == [(None, "home_improvement")]


def test_only_the_columns_asked_for_are_read():
    frame = read([loan(loan_status="unreadable")], columns=["grade", "income", "card_limit"])
    assert frame.to_dicts() == [{"income": 54000.5, "grade": "B"}]


def test_the_limit_on_rows():
    assert len(read(TEXT, max_rows=30)) == 30
    with pytest.raises(UserError, match="limit of 29 rows"):
        read(TEXT, max_rows=29)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped(a=content)])
def test_the_limit_on_bytes_counts_what_is_unpacked(pack):
    with pytest.raises(UserError, match="limit of 1 MB"):
        read(pack((HEADER + "\n" + BODY * 300).encode()), max_bytes=2**20)


def test_the_limit_on_bytes_holds_for_workbooks():
    with pytest.raises(UserError, match="once unpacked"):
        read(book := workbook(GRID), max_bytes=len(book) + 1)


def test_a_habit_that_changes_in_mid_file_is_refused(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 100)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(cells, "BATCH_ROWS", 1)
    with pytest.raises(UserError, match="mix of two units"):
        read("amount,dti\n" + "5000,25\n" * 500 + "5000,0.25\n" * 900)


def with_strings(book, change):
    parts = {
        name: zipfile.ZipFile(io.BytesIO(book)).read(name) for name in zipfile.ZipFile(io.BytesIO(book)).namelist()
    }
    return zipped(**parts | {"xl/sharedStrings.xml": change(parts["xl/sharedStrings.xml"])})


@pytest.mark.parametrize(
    ("string", "count"),
    [(b"<si><t>x</t></si>", 1_100_000), (b"<si/>", 1_100_000), (b"<si><t>" + b"x" * 10**5 + b"</t></si>", 99)],
    ids=["short", "empty", "long"],
)
def test_text_that_is_in_no_cell_is_refused_before_it_is_loaded(string, count):
    def unused(count):
        return with_strings(workbook(GRID), lambda part: part.replace(b"</sst>", string * count + b"</sst>"))

    assert_frame_equal(read(unused(10)), read(TEXT))
    with pytest.raises(UserError, match="text that is in no cell"):
        read(unused(count))


def test_padding_is_read_past_up_to_a_limit():
    assert read([loan(id="A1".ljust(255))])["id"].to_list() == ["A1"]
    with pytest.raises(UserError, match=r"line 2, column id: .* too long"):
        read([loan(id="A1".ljust(5000))])
    book = workbook([["id", "amount"], *([f"A{number}@", "5000"] for number in range(50))])
    with pytest.raises(UserError, match="Remove any padding"):
        read(with_strings(book, lambda part: part.replace(b"@", b" " * 300_000)))
