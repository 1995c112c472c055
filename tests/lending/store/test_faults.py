"""Each fault leaves what was stored intact, and says what to do."""

import gzip
import signal
import subprocess
import sys
import threading
from contextlib import closing
from urllib.parse import unquote

import psycopg2
import pytest

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.readers import delimited
from loanforest.lending.store import loading
from loanforest.lending.store.access import writing
from loanforest.models.engines import SQLITE_FILE
from tests.conftest import ROOT
from tests.fixtures.postgres import PASSWORD, running_cluster
from tests.lending.readers.made import loan, text


def start(*arguments, before=""):
    """The command in a process of its own, after some lines of Python."""
    script = f"{before}\nfrom loanforest.scripts.main import main\nmain()"
    return subprocess.Popen([sys.executable, "-c", script, *arguments], cwd=ROOT, stderr=subprocess.PIPE, text=True)


def state():
    return store.summary(LENDING_CLUB), store.loans(LENDING_CLUB).rows()


@pytest.fixture
def stored(write):
    """Load one loan, after the test has chosen its database, and return what is then stored."""

    def stored():
        store.load(LENDING_CLUB, write("first.csv", [loan()]))
        return state()

    return stored


@pytest.fixture
def large(write):
    return write("large.csv", [loan(number) for number in range(6000)])


def test_killed_in_mid_load(database, stored, large):
    before = stored()
    die = "import os, loanforest.lending.store.building as o; o.write_tallies=lambda *_: os.kill(os.getpid(), 9)"
    process = start("load", large, before=die)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert state() == before
    assert store.load(LENDING_CLUB, large).added == 5999


@pytest.mark.parametrize("damage", ["bad last row", "truncated archive"])
def test_a_late_fault_undoes_the_earlier_batches(database, stored, large, write, run, monkeypatch, damage):
    before = stored()
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200_000)
    bad_row = text([loan(loan_amnt="?")]).split("\n")[1].encode()
    content = large.read_bytes() + bad_row if damage == "bad last row" else gzip.compress(large.read_bytes())[:-50]
    said = run("load", write("bad", content), large, ok=False).stderr
    assert "Nothing from bad was stored. Not tried: large.csv" in said
    assert state() == before


def test_a_full_disk_under_sqlite(stored, large):
    before = stored()
    process = start("load", large, before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2)")
    said = process.communicate()[1]
    assert "Free some space" in said
    assert "Traceback" not in said
    assert state() == before


def test_a_full_disk_under_postgres(postgres, stored, large, run):
    before = stored()
    with closing(psycopg2.connect(postgres)) as connection, connection:
        connection.cursor().execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER no_room BEFORE INSERT ON tallies EXECUTE FUNCTION no_room()"
        )
    assert "Free some space" in run("load", large, ok=False).stderr
    assert state() == before


def test_two_first_loads_at_once(database, write):
    files = [write(f"{first}.csv", [loan(number) for number in range(first, first + 2000)]) for first in (0, 1000)]
    processes = [start("load", path) for path in files]
    said = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], said
    assert store.summary(LENDING_CLUB)["loans"] == len(store.loans(LENDING_CLUB)) == 3000


def test_a_load_waits_its_turn_and_readers_do_not(database, stored, large):
    before = stored()
    with writing() as connection:
        connection.execute("UPDATE loans SET dti = 1")
        process = start("load", large)
        assert "Waiting for another load" in process.stderr.readline()
        assert state() == before
    assert "5,999 loans added" in process.communicate()[1]


def test_the_server_stops_in_mid_load_and_stays_down(cluster, stored, large, run, monkeypatch):
    with running_cluster() as own:
        monkeypatch.setenv("DATABASE_URL", own.url("postgres"))
        before = stored()
        with monkeypatch.context() as patched:
            patched.setattr(loading, "write_tallies", lambda *_: own.stop())
            assert "Check the server and try again" in run("load", large, ok=False).stderr
        said = run("status", ok=False).output
        own.start()
        assert "does not answer" in said
        assert PASSWORD not in said
        assert state() == before


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("wrong-secret", "refused the user name or password"),
        ("top%40secret", "refused the user name or password"),
        *((f"top{mark}secret", "write @ as %40") for mark in "@/%"),
    ],
)
def test_a_wrong_or_badly_written_password_is_never_shown(postgres, run, monkeypatch, password, cause):
    monkeypatch.setenv("DATABASE_URL", postgres.replace(PASSWORD, password))
    said = run("status", ok=False).output
    assert cause in said
    assert "secret" in unquote(password)
    assert "secret" not in said


@pytest.mark.parametrize(
    ("rule", "statement", "cause"),
    [
        ("peer", "SELECT", "name of your system account"),
        ("reject", "SELECT", "pg_hba.conf"),
        ("trust", "ALTER ROLE guest NOLOGIN", "does not let it log in"),
        ("trust", "REVOKE CONNECT ON DATABASE postgres FROM PUBLIC", "may not connect"),
    ],
)
def test_a_server_that_refuses_is_not_said_to_be_down(cluster, run, monkeypatch, rule, statement, cause):
    with running_cluster() as own:
        own.execute(f"CREATE ROLE guest LOGIN; {statement}")
        own.stop()
        (own.folder / "data" / "pg_hba.conf").write_text(f"local all guest {rule}")
        own.start()
        monkeypatch.setenv("DATABASE_URL", f"postgresql://guest@/postgres?host={own.folder}")
        assert cause in run("status", ok=False).stderr


def test_the_cause_is_not_guessed_from_names_in_the_url(cluster, run, monkeypatch):
    for url, cause in [
        (cluster.url("passwords"), "createdb"),
        (cluster.url("postgres") + "/ssl", "does not answer"),
        (cluster.url("postgres") + "&colour=green", "an option after the ?"),
    ]:
        monkeypatch.setenv("DATABASE_URL", url)
        assert cause in run("status", ok=False).stderr


def test_the_right_password_is_never_shown(postgres, write, run, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres.replace("postgresql:", "postgresql+psycopg2:"))
    said = run("load", write("a.csv", [loan()])).output + run("status").output + run("status", "--json").output
    monkeypatch.setenv("DATABASE_URL", postgres.replace("/loans", "/missing"))
    assert "createdb" in (refusal := run("status", ok=False).output)
    monkeypatch.setenv("DATABASE_URL", postgres.replace("postgresql:", "mysql:"))
    assert PASSWORD not in said + refusal + run("status", ok=False).output


def test_a_file_that_is_not_a_database_is_left_alone(home, large, run):
    home.mkdir()
    (home / SQLITE_FILE).write_text("my notes " * 100)
    assert "not a database" in run("load", large, ok=False).stderr
    assert (home / SQLITE_FILE).read_text() == "my notes " * 100


def test_a_home_that_is_not_a_folder(home, large, run):
    home.write_text("my notes")
    assert "Set LOANFOREST_HOME" in run("load", large, ok=False).stderr


def test_a_database_from_a_newer_version_is_left_alone(database, stored, large, run):
    stored()
    with writing() as connection:
        connection.execute("UPDATE alembic_version SET version_num = 'loanforest_9999'")
    for arguments in (["status"], ["load", large]):
        assert "newer Loanforest" in run(*arguments, ok=False).stderr


def test_tables_of_another_program_are_left_alone(postgres, large, run):
    with closing(psycopg2.connect(postgres)) as connection, connection:
        connection.cursor().execute("CREATE TABLE loans (mine text)")
    assert "a database of its own" in run("load", large, ok=False).stderr


@pytest.mark.parametrize("revision", ["0001", "0002", "3f2a9c1d7b4e"])
def test_another_programs_revision_is_not_taken_for_ours(database, connect, large, run, revision):
    with connect() as cursor:
        cursor.execute("CREATE TABLE alembic_version (version_num varchar(32))")
        cursor.execute(f"INSERT INTO alembic_version VALUES ('{revision}')")
        cursor.execute("CREATE TABLE sources (mine text)")
    for arguments in (["status"], ["load", large]):
        assert "belongs to another program" in run(*arguments, ok=False).stderr
    with connect() as cursor:
        cursor.execute("SELECT version_num, (SELECT count(mine) FROM sources) FROM alembic_version")
        assert cursor.fetchall() == [(revision, 0)]


@pytest.mark.parametrize("command", [("load",), ("predict", "approval")], ids=str)
def test_a_refused_file_leaves_no_reader_running(run, tmp_path, monkeypatch, command):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 20_000)
    path = tmp_path / "loans.csv"
    path.write_text("amount,issued,dti\nplenty,2011-01,10\n" + "5000,2011-01,10\n" * 100_000)
    before = set(threading.enumerate())
    assert "line 2" in run(*command, path, ok=False).stderr
    assert not [thread for thread in set(threading.enumerate()) - before if "ThreadPool" in thread.name]
