import pytest

from lending import files


@pytest.fixture(scope="session")
def sample_loans(sample_files):
    return files.read_for_scoring(sample_files[0]).drop("listed", "last_credit_pull", strict=False)


@pytest.fixture(scope="session")
def sample_rejections(sample_files):
    return files.read_for_scoring(sample_files[1])
