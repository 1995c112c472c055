"""Takes a file out of the database again. That happens whole or not at all."""

from dataclasses import dataclass
from pathlib import Path

from loanforest.lending.errors import UserError
from loanforest.lending.profile import Profile
from loanforest.lending.readers import file_digest
from loanforest.lending.store.access import reading
from loanforest.lending.store.building import building
from loanforest.lending.store.datasets import LOANS, REJECTIONS
from loanforest.lending.store.loading import APPLICATIONS, storable
from loanforest.lending.store.sources import Source, read_sources
from loanforest.lending.store.tallies import count_rows


@dataclass(frozen=True)
class Unloaded:
    name: str
    kind: str
    removed: int  # Fewer than the file had, if other files have the same rows.
    left: int


def unload(profile: Profile, which: str) -> Unloaded:
    """Take a file out, leaving what the other files say. `which` is its path, or its name or number in `status`."""
    digest = file_digest(Path(which)) if Path(which).is_file() else None
    with reading() as view:
        _find(read_sources(view), which, digest)  # A mistake here must not create a database.
    with building(profile, any_lender=True) as builder:
        source = _find(list(builder.sources.values()), which, digest)
        kinds = (LOANS, REJECTIONS) if source.kind == APPLICATIONS else (source.kind,)
        builder.rebuild()
        before = sum(count_rows(builder.connection, builder.datasets[kind]) for kind in kinds)
        builder.remove(source)
        builder.rebuild()
        left = sum(count_rows(builder.connection, builder.datasets[kind]) for kind in kinds)
    return Unloaded(source.name, source.kind, before - left, left)


def _find(sources: list[Source], which: str, digest: str | None) -> Source:
    """By content, by the place that it was loaded from, by name, or by number. A name never stands for another file."""
    path, which = storable(str(Path(which).resolve())), storable(which)
    for found in (
        [source for source in sources if source.digest == digest],
        [source for source in sources if source.path == path],
        [source for source in sources if source.name == which and digest is None],
        [source for source in sources if str(source.id) == which],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            raise UserError(f"Several loaded files are called {which}. Give one of their numbers: {_numbers(found)}.")
    if namesakes := [source for source in sources if source.name == Path(which).name]:
        raise UserError(
            f"{which} was never loaded, though another file of that name was. To take that one out, give its number "
            f"in `loanforest status`: {_numbers(namesakes)}."
        )
    raise UserError(f"No loaded file is called {which}. `loanforest status` lists them.")


def _numbers(sources: list[Source]) -> str:
    return ", ".join(str(source.id) for source in sources)
