"""What has changed on the branch. It is other people's input, so all of it is checked."""

from collections.abc import Callable, Container, Set
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.records import starts_with_date
from optmemd.core.text import harmless
from optmemd.projects.repository import GitFailed
from optmemd.team import files
from optmemd.team.branch import BRANCH, VERSION_FILE, Branch, File, Reader
from optmemd.team.files import MAX_FILE_BYTES, MAX_FILES, VERSION, TeamNote
from optmemd.team.membership import Listing

_PLAIN_FILES = ("100644", "100755")


class Filed(NamedTuple):
    note: TeamNote
    blob: str
    author: str


class News(NamedTuple):
    tip: str
    is_rewrite: bool  # the branch was forced, or deleted and started again
    notes: dict[str, Filed | None]  # by path; None for a file that is gone
    skipped: dict[str, str]  # all of the tip's, with why
    erasures: dict[str, str]  # by a text's hash, the path of the file whose note it was, if any
    users_name: Callable[[], str] = str


def read_news(
    branch: Branch, reader: Reader, tip: str, known: Listing, again: Container[str] | None = None
) -> News:
    """With `again`, every file is compared, and those paths are read even if they are the same."""
    descends = reader.descends(tip, known.tip)
    base = known.tip if descends and again is None else ""
    changes = reader.changes(base, tip)
    if not base:
        changes = dict.fromkeys([*known.entries, *known.skipped]) | changes
    if not base or VERSION_FILE in changes:
        require_our_format(branch, reader, tip)
    gone = {path for path, file in changes.items() if not file}
    if len({*known.entries, *known.skipped, *changes} - gone) > MAX_FILES:
        raise MemoError(f"The branch has over {MAX_FILES:,} files, so it is not read.")

    def is_new(path: str, file: File) -> bool:
        entry = known.entries.get(path)
        is_same = entry and entry.blob == file.blob and path not in (again or ())
        return not (is_same or files.is_for_people(path))

    new = {path: file for path, file in changes.items() if file and is_new(path, file)}
    contents = _contents(branch, reader, {f.blob for f in new.values() if f.mode in _PLAIN_FILES})
    skipped = {path: why for path, why in known.skipped.items() if path not in changes}
    notes, erasures = dict[str, TeamNote](), dict[str, str]()
    for path, file in new.items():
        try:
            content = _checked(path, file, contents.get(file.blob))
            if text_hash := files.erased_by(path):
                erasures[text_hash] = content.decode(errors="replace").strip()
            else:
                notes[path] = files.parsed_note(content)
        except MemoError as error:  # a slip in an edit must not withdraw the note
            skipped[path] = str(error)
    filed: dict[str, Filed | None] = dict.fromkeys(sorted(gone & known.entries.keys()))
    commits = reader.last_commits(base, tip, {path: new[path] for path in notes}) if notes else {}
    for path, (author, date) in commits.items():
        date = notes[path].date or (date if starts_with_date(f"{date} ".encode()) else "1970-01-01")
        filed[path] = Filed(notes[path]._replace(date=date), new[path].blob, author)
    return News(tip, bool(known.tip) and not descends, filed, skipped, erasures, reader.users_name)


def require_our_format(branch: Branch, reader: Reader, tip: str) -> None:
    name = f"{tip}:{VERSION_FILE}"
    content = _contents(branch, reader, {name})[name] if reader.has(name) else None
    version = (content or b"").decode("utf-8-sig", "replace").strip()[:9]
    if not version.isdecimal():
        raise MemoError(
            f"The branch {BRANCH} is no team's memory: it lacks the file {VERSION_FILE} with the "
            f"number {VERSION}. Put that file back, or give the branch another name."
        )
    if int(version) > VERSION:
        raise MemoError(f"The branch {BRANCH} is from a newer optmemd. Upgrade optmemd to use it.")


def _contents(branch: Branch, reader: Reader, names: Set[str]) -> dict[str, bytes | None]:
    try:
        contents = reader.contents(names, MAX_FILE_BYTES) if names else {}
    except GitFailed:
        if reader.is_out_of_time:
            raise
        contents = {}  # some versions of git fail where they may not fetch
    if names - contents.keys():
        raise MemoError(
            "This clone lacks some of the branch's files, as a partial clone does. Fetch them "
            f"with: git fetch --refetch --no-filter {harmless(branch.remote)} {BRANCH}"
        )
    return contents


def _checked(path: str, file: File, content: bytes | None) -> bytes:
    if file.mode not in _PLAIN_FILES:
        raise MemoError("It is a link or a submodule.")
    if not (files.is_note_path(path) or files.erased_by(path)):
        raise MemoError(
            "A note's file lies in notes/, and has a plain name that ends in .txt or .md."
        )
    if content is None:
        raise MemoError(f"It has over {MAX_FILE_BYTES:,} bytes.")
    return content
