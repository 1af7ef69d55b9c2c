"""A simulated machine, which runs the real commands and sync code in this process."""

import re
from collections import Counter
from functools import lru_cache

from optmemd.commands.context import Context, Request
from optmemd.commands.dispatch import execute, prepare
from optmemd.core.keys import digest_of, hashed
from optmemd.core.records import body_of
from optmemd.machine.disk import Disk
from optmemd.memory.summaries.leases import holder_of, open_leases
from optmemd.memory.summaries.requests import hash_of, sources_of
from optmemd.projects.library import Library
from optmemd.sync.format.folder import Folder
from optmemd.sync.replica.ledger import Events, Ledger
from optmemd.sync.replica.replica import Replica
from tests.support.leaks import tags_in
from tests.support.scenes import blocks_of

MEMORY = "0" * 32
HALF_ERASED = re.compile(rb"(\[redacted [0-9a-f]{32}\]) +[^ \n].*")  # a crash between two writes


class Killed(BaseException):
    pass


class MortalDisk(Disk):
    steps_left = None
    writes = 0

    def _step(self):
        self.writes += 1
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise Killed

    def write(self, fd, data, offset):
        self._step()
        super().write(fd, data, offset)

    def sync(self, fd):
        self._step()

    def remove(self, path):
        self._step()
        super().remove(path)

    def commit(self, database):
        self._step()
        # Each simulated store has one user, and SQLite's file locking is slow.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("PRAGMA journal_size_limit = 0")
        super().commit(database)


class Machine:
    """One store, and its own copy of the sync folder."""

    def __init__(self, root, name, disk):
        self.name, self.path, self.folder = name, root / name, root / f"{name}-folder"
        self.disk = disk
        self.library = Library(str(self.path), self.disk)
        self.store = self.library.global_memory
        self.today = "2026-01-01"
        self.backup = None
        self.earlier_log = []
        self.unsynced = set()  # summaries that no round here has seen

    def reply(self, *argv):
        request = Request([str(word) for word in argv], str(self.path), self.today)
        reply = execute(prepare(request), Context(request, self.library))
        assert "Internal" not in reply.err, reply.err
        return reply

    def run(self, *argv, may_fail=False):
        reply = self.reply(*argv)
        assert reply.code == 0 or may_fail, reply.err
        return reply.out

    def sync(self, now):
        folder = Folder(str(self.folder), MEMORY, None, self.disk)
        result = Replica(self.store, folder, self.name, lambda: now).run()
        self.unsynced.clear()
        return result

    def is_half_erased(self):
        return bool(HALF_ERASED.search(self.store.log.file.read(0, self.count)))

    def offer(self, block):
        """Gives the tags that a summary of the block would leak from its sources."""
        sources = sources_of(self.store, block)
        with open_leases(str(self.path)) as leases:
            leases.grant({block: hash_of(sources)}, "single", holder_of(""))
        return "".join(sorted(tags_in(" ".join(line["text"] for line in sources))))

    def log(self):
        self.store.refresh()
        return _bodies(self.store.log.file.read(0, self.count))

    @property
    def count(self):
        return self.store.log.count

    def note_keys(self):
        return _keys_and_fingerprints(self.log())[0]

    @property
    def ledger(self):
        return Ledger(self.store, self.name)

    def winner(self, block):
        return self.ledger.standing(block, Events(self.store))[0]

    def blocks(self):
        """Each block, a fingerprint of the notes under it, and its summary."""
        for block, under in _keys_and_fingerprints(self.log())[1]:
            yield block, under, self.store.summaries.get(block)


@lru_cache(maxsize=16)
def _bodies(log):
    bodies = (body_of(log[at : at + 320], at // 320) for at in range(0, len(log), 320))
    return tuple(HALF_ERASED.sub(rb"\1", body) for body in bodies)


@lru_cache(maxsize=16)
def _keys_and_fingerprints(bodies):
    seen, keys = Counter(), []
    for digest in map(digest_of, bodies):
        keys.append((digest, seen[digest]))
        seen[digest] += 1
    return keys, [
        (block, hashed(b"", repr(keys[block.first : block.end]).encode()).hex()[:12])
        for block in blocks_of(len(keys))
    ]
