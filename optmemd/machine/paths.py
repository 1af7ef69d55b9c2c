"""Where things live. All follow from HOME, since plugins run with little else."""

import os
from contextlib import suppress
from zlib import crc32

from optmem_client import home, socket_path
from optmemd.core.names import is_memory_id
from optmemd.machine.disk import Disk, open_private


def base() -> str:
    return f"{home()}/.optmem"


def client() -> str:
    return f"{base()}/memo"


def settings() -> str:
    return f"{base()}/settings.toml"


def variables() -> str:
    return f"{base()}/environment.toml"


def cache() -> str:
    return f"{base()}/cache"


def models() -> str:
    return f"{cache()}/models"


def pages() -> str:
    """Saved pages that quote more than one memory."""
    return f"{cache()}/pages"


def beside_socket(suffix: str) -> str:
    """The daemon's lock and log go with its socket, so that each socket has one daemon."""
    return f"{os.path.splitext(socket_path())[0]}.{suffix}"


def sync_keys() -> str:
    return f"{base()}/keys"


def sync_key(memory: str) -> str:
    return f"{sync_keys()}/{memory}.key"


def unfinished_encryption(memory: str) -> str:
    """Exists while this machine has plain files to clean out of that memory's sync folder."""
    return f"{sync_keys()}/{memory}.encrypting-1.json"


def summarizer() -> str:
    return f"{base()}/summarizer.json"


def is_same(path: str, other: str) -> bool:
    """Compares by device and inode, since case folding and mounts give a folder several paths."""
    try:
        return os.path.samefile(path, other)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


def is_inside(path: str, folder: str) -> bool:
    path = os.path.realpath(path)
    while not is_same(path, folder):
        if path == "/":
            return False
        path = os.path.dirname(path)
    return True


def store_cache(store: str) -> str:
    """The same folder however the store's path is spelt, also for a project that is gone."""
    path = os.path.realpath(store)
    root = os.path.dirname(os.path.dirname(path)) if is_project_store(path) else path
    found, second = _cache_of(_first_spelling(root) + path.removeprefix(root)), _cache_of(path)
    if second != found and os.path.isdir(second):  # an earlier release's, which erasures would miss
        import shutil

        shutil.rmtree(second, ignore_errors=True)
    return found


def _cache_of(path: str) -> str:
    return f"{cache()}/{os.path.basename(path)[:32]}-{crc32(os.fsencode(path)):08x}"


def _first_spelling(folder: str) -> str:
    """The path under which this machine first met the folder, unless another lies there now."""
    try:
        status = os.stat(folder)
    except OSError:
        return folder
    records = f"{cache()}/spellings-1"
    record = f"{records}/{status.st_dev}-{status.st_ino}"
    if (first := _text_of(record)) and (is_same(first, folder) or not os.path.exists(first)):
        return first
    # A device's number can change with a reboot, and earlier releases kept no records.
    names = os.listdir(records) if os.access(records, os.R_OK) else []
    known = [_text_of(f"{records}/{name}") for name in sorted(names)]
    known += [os.path.realpath(f"{base()}/memory")]
    cached = (path for path in known if os.path.isdir(_cache_of(path)) and is_same(path, folder))
    first = next(cached, folder)
    with suppress(OSError):  # then it cannot write a cache either
        Disk().make_folder(records)
        Disk().publish(record, [os.fsencode(first)])
    return first


def _text_of(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""


def projects(store: str) -> str:
    return f"{store}/projects"


def is_project_store(path: str) -> bool:
    folder, name = os.path.split(path)
    return is_memory_id(name) and folder == projects(os.path.dirname(folder))


def membership(team_store: str) -> str:
    """Exists while the user is in that team."""
    return f"{team_store}/TEAM.json"


def catalog(store: str) -> str:
    return f"{projects(store)}/catalog.json"


def untidy_marker(store: str) -> str:
    """Exists while a removal or a merge of projects is unfinished."""
    return f"{projects(store)}/.untidy"


def erased(store: str) -> str:
    return f"{store}/ERASED.txt"


def erased_lock(store: str) -> str:
    return f"{store}/.erased.lock"


def unswept_marker(store: str) -> str:
    """Exists while some memory may still hold a text that the store has erased."""
    return f"{store}/.unswept"


def bell(store: str) -> str:
    """Written whenever a project changes, so that one watch serves any number of them."""
    return f"{store}/.projects-changed"


def ring_bell(store: str) -> None:
    with suppress(OSError):  # the daemon also looks by itself now and then
        fd = open_private(bell(store), os.O_WRONLY)
        try:
            os.write(fd, b"\n")
        finally:
            os.close(fd)


def privacy_marker(store: str) -> str:
    """While this file exists, the store's notes go to no sync folder and no summarizer."""
    return f"{store}/PRIVATE"
