"""Reading profile.toml. A mistake in it is named by its key, with the cause and the allowed values."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from loanforest import config
from loanforest.lending.errors import UserError
from loanforest.lending.profile.columns import Column, Derived, Guess, Table
from loanforest.lending.profile.lender import Losses, Profile, Scenario

BUILT_IN = Path(__file__).parents[1] / "lendingclub" / "profile.toml"
_TABLES: dict[str, type[Table]] = {"columns": Column, "derived": Derived, "losses": Losses, "scenarios": Scenario}


def profile_path() -> Path:
    return _path(config.settings().home)


@lru_cache(maxsize=1)  # every request asks
def _path(home: Path) -> Path:
    return home / "profile.toml"


def current_profile() -> Profile:
    """This home's lender, or Lending Club if it has no profile. Read again whenever the file changes."""
    try:
        found = profile_path().stat()
    except (FileNotFoundError, NotADirectoryError):
        return built_in_profile()
    return _read(profile_path(), found.st_ino, found.st_mtime_ns, found.st_size)


@lru_cache(maxsize=1)
def built_in_profile() -> Profile:
    return parse_profile(BUILT_IN.read_text(encoding="utf-8"))


@lru_cache(maxsize=1)
def _read(file: Path, *version: int) -> Profile:
    try:
        return parse_profile(file.read_text(encoding="utf-8-sig"), str(file))
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def parse_profile(text: str, name: str = "The profile") -> Profile:
    try:
        return Profile.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{name} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        problems = dict.fromkeys(_sentence(problem) for problem in error.errors()[:10])
        raise UserError(f"{name}: " + "\n".join(problems)) from None


def _sentence(problem: Any) -> str:
    place = [part for part in problem["loc"] if isinstance(part, str)]
    match problem["type"]:
        case "extra_forbidden":
            table = Guess if "guesses" in place[2:-1] else _TABLES[place[0]] if len(place) > 1 else Profile
            keys = (key for key in table.model_fields if key != "name" or table is Profile)
            cause = f"there is no such key. Allowed: {', '.join(keys)}"
        case "value_error":
            cause = str(problem["ctx"]["error"])
        case "missing":
            cause = "it is missing"
        case "string_pattern_mismatch":
            cause = f"{problem['input']!r} is not a currency's three capital letters, such as 'EUR'"
        case "tuple_type":
            cause = f"it must be a list, in square brackets, but is {problem['input']!r}"
        case _:
            cause = f"it {problem['msg'].removeprefix('Input ')}, but is {problem['input']!r}"
    return f"{'.'.join(place)}: {cause}." if place else f"{cause}."
