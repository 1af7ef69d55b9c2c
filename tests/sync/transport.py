"""A sync tool at its worst, between one copy of the folder per machine."""

import os
import shutil


def files_in(folder):
    return {
        f"{subfolder.name}/{entry.name}": entry.path
        for subfolder in os.scandir(folder)
        if subfolder.is_dir()
        for entry in os.scandir(subfolder)
    }


class Transport:
    def __init__(self, choose):
        self._choose = choose
        self._known = {}  # folder: the names that the tool last saw or put there
        self._pending = {}  # folder: (name, content, or None to delete)

    def add(self, folder, like=None):
        if like:
            self.collect(like)
            shutil.copytree(like, folder)
        self._known[folder] = set(self._known.get(like, ()))
        self._pending[folder] = list(self._pending.get(like, ()))

    def collect(self, folder):
        """Queues for every other copy what a machine changed in its own."""
        present, known = files_in(folder), self._known[folder]
        changes = [(name, None) for name in sorted(known - present.keys())]
        for name in sorted(present.keys() - known):
            with open(present[name], "rb") as file:
                changes.append((name, file.read()))
        self._known[folder] = set(present)
        for other in self._pending.keys() - {folder}:
            self._pending[other] += changes

    def deliver_some(self, folder):
        choose, pending = self._choose, self._pending[folder]
        choose.shuffle(pending)
        for _ in range(choose.choice([len(pending), choose.randint(0, len(pending))])):
            name, content = pending.pop(0)
            fault = choose.random() if content else 1
            if fault < 0.1:
                pending.append((name, content))
                content = content[: choose.randrange(len(content))]
            elif fault < 0.2:
                self._put(folder, name.replace(".seg", " (conflicted copy).seg"), content)
            elif fault < 0.25:
                name += ".conflict1"
            self._put(folder, name, content)
        if (present := sorted(files_in(folder))) and choose.random() < 0.2:
            hidden = choose.choice(present)
            pending.append((hidden, (folder / hidden).read_bytes()))
            self._put(folder, hidden, None)

    def deliver_all(self, folder):
        """Without faults. Deletions go last, since earlier deliveries have shuffled the rest."""
        pending = self._pending[folder]
        for name, content in sorted(pending, key=lambda change: change[1] is None):
            self._put(folder, name, content)
        pending.clear()

    def unite(self, shared):
        """Ends the faults. Every file that any copy has, or is yet to get, is in `shared`."""
        for folder, pending in self._pending.items():
            held = [(name, (folder / name).read_bytes()) for name in files_in(folder)]
            for name, content in held + pending:
                path = shared / name
                if content and (not path.exists() or path.stat().st_size < len(content)):
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(content)

    def _put(self, folder, name, content):
        path = folder / name
        path.unlink(missing_ok=True)
        self._known[folder].discard(name)
        if content is not None:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
            self._known[folder].add(name)
