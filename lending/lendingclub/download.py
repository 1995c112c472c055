"""The full public files, from Kaggle through kagglehub."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from loanforest.lending.errors import UserError

DATASET = "wordsforthewise/lending-club"
FILES = ("accepted_2007_to_2018Q4.csv.gz", "rejected_2007_to_2018Q4.csv.gz")
_BY_HAND = (
    f"To get the files by hand, download {' and '.join(FILES)} from https://www.kaggle.com/datasets/{DATASET} "
    "and give them to `loanforest load`."
)


def download() -> list[Path]:
    """The files' paths in kagglehub's cache, which also spares a second download."""
    with redirect_stdout(sys.stderr):  # kagglehub logs to standard output.
        try:
            import kagglehub
        except ImportError as error:
            remedy = 'Install Loanforest with its download extra: pip install ".[download]" in its folder.'
            raise UserError(f"Downloading needs the kagglehub package. {remedy} {_BY_HAND}") from error
        try:
            return [Path(kagglehub.dataset_download(DATASET, path=name)) for name in FILES]
        except Exception as error:  # kagglehub's errors share no base class.
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            raise UserError(f"The download failed ({cause}). Check the network and the disk. {_BY_HAND}") from error
