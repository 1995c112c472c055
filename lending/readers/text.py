"""When two texts are the same heading or the same word, and when a cell says nothing."""

import re
import unicodedata

BLANKS = ("", "n/a", "na", "n.a.", "#n/a", "<na>", "null", "nan", "nat", "none", "-", "–", "—", "\\n")
LOST = "\ufffd"  # what a byte that is not UTF-8 becomes
NOT_UTF8 = "is not UTF-8 text. Save the file as CSV (UTF-8) or as .xlsx."
_TYPED = str.maketrans("‘’“”–—−", "''\"\"---")  # what a word processor replaces
_TRUTHS = {"true": "True", "false": "False"}


def is_blank(text: str) -> bool:
    return text.strip().lower() in BLANKS


def folded(text: str) -> str:
    """One form for text that looks the same."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def plain(text: str) -> str:
    """Text without its case, spaces and punctuation, so that `loan_amnt`, `Loan Amnt` and `loanAmnt` agree."""
    if text.isascii():
        return re.sub(r"[^a-z0-9]+", "", text.lower())
    return "".join(letter for letter in folded(text) if unicodedata.category(letter)[0] in "LMN")


def category(text: str) -> str:
    """A category as it is stored. pandas makes the code `5` into `5.0`, and a spreadsheet makes `True` into `TRUE`."""
    text = " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
    return _TRUTHS.get(text.lower()) or re.sub(r"^(-?\d+)[.,](?!000$)0+$", r"\1", text)


def word_key(text: str) -> str:
    """The same for `Written off` and `WRITTEN-OFF`, or `01` and `1`, but not for `A+` and `A`, or `-1` and `1`."""
    key = re.sub(r"[\s_]+|(?<=[^\W\d])[-.](?=\w)|\.$|^0+(?=\d+$)", "", folded(category(text)).translate(_TYPED))
    return {"true": "1", "false": "0"}.get(key, key)
