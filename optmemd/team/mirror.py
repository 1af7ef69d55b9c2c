"""Makes a member's memories follow the branch.

A new file is a note, a changed one an amendment, and a deleted one a retraction. The notes are
written before the record of how far they go, and applying the same news again changes nothing.
"""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache

from optmemd.core.details import Details
from optmemd.core.errors import Busy, MemoError
from optmemd.machine.lock import at_work, locked
from optmemd.machine.settings import is_eager
from optmemd.memory.archive.load import join_what_fits, unlike_those_moved_away
from optmemd.memory.change import Change, changing
from optmemd.memory.details import details_of
from optmemd.memory.memory import Memory
from optmemd.projects.erasure import finish_erasures
from optmemd.projects.repository import GitFailed
from optmemd.store.erased import Erased, add_erased, read_erased
from optmemd.team.branch import Branch, Reader
from optmemd.team.copies import Copies, Copy, unite_twins
from optmemd.team.membership import (
    Entry,
    Listing,
    Membership,
    last_look,
    read_listing,
    read_membership,
    save_listing,
    save_look,
    save_membership,
)
from optmemd.team.news import Filed, News, read_news

PATIENT_SECONDS = 120  # for a person's command
_MOST_PASSED = 20


def follow(own: Memory, team: Memory, branch: Branch | None, seconds: float) -> None:
    """Takes in what the clone has fetched. If it cannot be read, the membership says why."""
    with _following(own, team, seconds) as membership:
        tip, (start, moved) = branch.tip() if branch else "", last_look(own, team)
        has_lost_notes = moved != len(own.corrections.moved)
        is_news = branch and membership.is_news(tip, branch.repository.stamp)
        is_thorough = has_lost_notes or seconds >= PATIENT_SECONDS
        if branch and tip and (is_news or is_thorough):
            _take(own, team, branch, Reader(branch.repository, seconds), membership, is_thorough)
        own.refresh()
        team.refresh()
        unite_twins(own, team, start)
        save_look(own, team)


def follow_remote(own: Memory, team: Memory, branch: Branch) -> None:
    """Right after a fetch or a push, when the clone has the truth: an empty branch too."""
    with _following(own, team, PATIENT_SECONDS) as membership:
        listing = read_listing(team.path)
        if not branch.tip():
            gone: dict[str, Filed | None] = dict.fromkeys(listing.entries)
            _apply(own, team, listing, News("", True, gone, {}, {}))
            save_membership(team.path, Membership(membership.address), team.disk)
        elif membership.clone != branch.repository.stamp:
            ours = membership._replace(clone=branch.repository.stamp)
            save_membership(team.path, ours, team.disk)
    follow(own, team, branch, PATIENT_SECONDS)


@contextmanager
def _following(own: Memory, team: Memory, seconds: float) -> Iterator[Membership]:
    """A call that has little time leaves the work to whoever is doing it."""
    path, patience = f"{team.path}/.follow.lock", 5 if seconds >= PATIENT_SECONDS else 0.2
    with locked(path, patience, longest=seconds), at_work(path):
        if not (membership := read_membership(team.path)):
            raise MemoError("The team was left meanwhile.", "team")
        own.refresh()
        team.refresh()
        yield membership


def _take(
    own: Memory, team: Memory, branch: Branch, reader: Reader, was: Membership, is_thorough: bool
) -> None:
    tip, clone, listing = branch.tip(), branch.repository.stamp, read_listing(team.path)
    try:
        tip_time = reader.time_of(tip)
        # Another clone may just be behind, and lack what would tell.
        is_later = tip_time > was.tip_time or clone == was.clone or not was.tip
        if is_later or reader.descends(tip, was.tip):
            again = _without_a_note(own, team, listing) if is_thorough else None
            _apply(own, team, listing, read_news(branch, reader, tip, listing, again))
            now = Membership(was.address, tip, clone, tip_time, _with(was.passed, was.tip))
        else:
            now = was._replace(passed=_with(was.passed, tip))
    except Busy:
        raise
    except MemoError as error:
        now = was._replace(refused=tip, problem=str(error))
    except GitFailed as error:
        if own.is_hurried:  # a call with more time will try
            return
        now = was._replace(refused=tip, problem=f"Git could not read the branch: {error}.")
    if now != was:
        save_membership(team.path, now, team.disk)


def _with(tips: tuple[str, ...], tip: str) -> tuple[str, ...]:
    return (*(each for each in tips if each != tip), tip)[-_MOST_PASSED:]


def _without_a_note(own: Memory, team: Memory, listing: Listing) -> Container[str]:
    """The files whose note was moved to another memory, or lost in a restore."""
    copies = Copies(own, team, None if listing.entries else ())
    return {path for path, entry in listing.entries.items() if not copies.of_file(entry)}


def _apply(own: Memory, team: Memory, listing: Listing, news: News) -> None:
    before = listing._replace(entries=dict(listing.entries))
    gone = _erase(own, team, listing, news) if news.erasures else set()
    erased = listing.erased | news.erasures.keys()
    if news.notes:
        with changing(team) as of_team, changing(own) as of_own:
            update = _Update(of_own, of_team, listing, news, erased)
            # By date, so that the log is in the order in which the notes were written.
            for path, filed in sorted(news.notes.items(), key=_by_date):
                update.take(path, filed)
        update.record()
        for memory in (own, team) if not is_eager() else ():
            join_what_fits(memory)
    former = (before.ever_shared - listing.text_hashes) - gone
    after = Listing(news.tip, listing.entries, news.skipped, erased, former)
    if after != before:
        save_listing(team.path, after, team.disk)


def _by_date(change: tuple[str, Filed | None]) -> tuple[str, str]:
    path, filed = change
    return filed.note.date if filed else "", path


def _erase(own: Memory, team: Memory, listing: Listing, news: News) -> set[str]:
    """Erases the texts that this project has, and gives their hashes.

    A file that was erased goes with the earlier texts that it had, which the eraser may not know.
    """
    copies, shared, erasures = Copies(own, team), listing.ever_shared, news.erasures
    hashes = set(filter(copies.with_text, erasures))
    for path in (erasures[each] for each in erasures.keys() - listing.erased):
        if path in listing.entries and (copy := copies.of_file(listing.entries[path])):
            earlier = copy.memory.corrections.with_predecessors([copy.id])
            hashes |= shared & {Copy(copy.memory, note_id).text_hash for note_id in earlier}
    shared |= {filed.note.text_hash for filed in news.notes.values() if filed}
    for copy in (each for text_hash in hashes for each in copies.with_text(text_hash)):
        _withdraw_amendments(copy, shared)
    add_erased(own.store_root, Erased(set(map(bytes.fromhex, hashes))), own.disk)
    finish_erasures(own.store_root, own.disk)
    return hashes


def _withdraw_amendments(copy: Copy, shared: Container[str]) -> None:
    """Those that the team never had may repeat the secret, which only their writer can tell."""
    for note_id in copy.memory.corrections.successors.get(copy.id, ()):
        if (successor := Copy(copy.memory, note_id)).text_hash in shared:
            continue
        if successor.stands:
            with changing(copy.memory) as change:
                change.mark("retract", note_id)
        elif note_id > copy.id:  # marks from two machines can make a loop
            _withdraw_amendments(successor, shared)


class _Update:
    """Puts changed files into the two memories, and then into the listing."""

    def __init__(
        self, of_own: Change, of_team: Change, listing: Listing, news: News, erased: set[str]
    ) -> None:
        own, team = of_own.memory, of_team.memory
        self._changes = {own: of_own, team: of_team}
        self._listing, self._is_rewrite = listing, news.is_rewrite
        self._users_name = cache(news.users_name)
        self._erased = erased | {each.hex() for each in read_erased(own.store_root).texts}
        self._before = listing.text_hashes
        changed = {filed.note.text_hash for filed in news.notes.values() if filed}
        old = {path: listing.entries[path] for path in news.notes.keys() & listing.entries.keys()}
        kept = (entry for path, entry in listing.entries.items() if path not in old)
        self._after = changed | {entry.text_hash for entry in kept}
        new_texts = [filed.note.text for filed in news.notes.values() if filed]
        self._copies = Copies(own, team, None if old else new_texts)
        self._placed: dict[str, Copy] = {}  # by the hash of its text
        self._taken: dict[str, Filed | None] = {}

    def take(self, path: str, filed: Filed | None) -> None:
        entry, outdated = self._listing.entries.get(path), []
        if entry and entry.text_hash not in self._after and (copy := self._copies.of_file(entry)):
            outdated = self._copies.standing(entry.text_hash) or [copy]
        if self._is_rewrite:  # that is no verdict on a note, so it leaves the member's own alone
            outdated = [each for each in outdated if each.memory is self._copies.team]
        new = None
        if filed and (text_hash := filed.note.text_hash) not in self._erased:
            new = self._placed.get(text_hash) or self._place(filed, outdated)
            self._placed[text_hash] = new
        for old in outdated:
            if new and new.memory is old.memory and new not in old.onward():
                self._changes[old.memory].mark("amend", old.id, new.id)
            elif old.stands:
                self._changes[old.memory].mark("retract", old.id)
        self._taken[path] = filed

    def record(self) -> None:
        """Once the changes are committed."""
        for path, filed in self._taken.items():
            if not filed:
                del self._listing.entries[path]
                continue
            copy = self._placed.get(text_hash := filed.note.text_hash)
            is_own = bool(copy and copy.memory is self._copies.own)
            note = copy.as_team_note() if copy and is_own else filed.note
            self._listing.entries[path] = Entry(
                text_hash, filed.blob, is_own, note.fields_checksum, filed.author * is_own
            )

    def _place(self, filed: Filed, outdated: list[Copy]) -> Copy:
        """The note that stands for the file, made if need be."""
        note, copies = filed.note, self._copies
        same_text = copies.with_text(text_hash := note.text_hash)
        found = [each for old in outdated for each in old.onward() if each in same_text]
        found += copies.standing(text_hash)
        if text_hash in self._before:  # it may have been corrected here
            found += same_text[::-1]
        elif same_text and not found and self._was_proposed_here(filed):
            found = [each for each in same_text if each.as_team_note().date == note.date]
        if not found:
            return self._append(outdated[0].memory if outdated else copies.team, filed)
        copy, is_edited = found[0], text_hash in self._before
        may_follow = not (self._is_rewrite and copy.memory is copies.own)
        if is_edited and may_follow and copy.stands and copy.as_team_note().until != note.until:
            successor = self._append(copy.memory, filed)  # a last day cannot be taken back
            self._changes[copy.memory].mark("amend", copy.id, successor.id)
            return successor
        self._set_details(copy, filed, overwrites=is_edited and may_follow)
        return copy

    def _was_proposed_here(self, filed: Filed) -> bool:
        """Its note may then have been corrected before the pull request was merged.

        What the user did to a note that only happens to be another's too is not for the team.
        """
        is_new = filed.note.text_hash not in self._listing.former
        return is_new and filed.author == self._users_name()

    def _append(self, memory: Memory, filed: Filed) -> Copy:
        change, texts = self._changes[memory], {**filed.note.triggers, "author": filed.author}
        note_id = change.append(unlike_those_moved_away(memory, [filed.note.body]))
        change.set_details(note_id, _details({name: text for name, text in texts.items() if text}))
        if filed.note.until:
            change.expire(note_id, filed.note.until)
        return Copy(memory, note_id)

    def _set_details(self, copy: Copy, filed: Filed, overwrites: bool) -> None:
        has, texts = copy.as_team_note().triggers, filed.note.triggers
        new = {
            n: text for n, text in texts.items() if text != has[n] and (overwrites or not has[n])
        }
        if copy.memory is self._copies.team and not details_of(*copy).get("author"):
            new["author"] = filed.author
        if new:
            self._changes[copy.memory].set_details(copy.id, _details(new))


def _details(texts: dict[str, str]) -> Details:
    return Details((name, 0, text) for name, text in sorted(texts.items()))
