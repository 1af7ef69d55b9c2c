"""Where things live. All follow from HOME, since plugins run with little else."""

import os
from contextlib import suppress
from zlib import crc32

from optmem_client import home, socket_path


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


def pages() -> str:
    """Saved pages that quote more than one memory."""
    return f"{cache()}/pages"


def beside_socket(suffix: str) -> str:
    """The daemon's lock and log go with its socket, so that each socket has one daemon."""
    return f"{os.path.splitext(socket_path())[0]}.{suffix}"


def sync_key(memory: str) -> str:
    return f"{base()}/keys/{memory}.key"


def summarizer() -> str:
    return f"{base()}/summarizer.json"


def store_cache(store: str) -> str:
    path = os.path.realpath(store)
    return f"{cache()}/{os.path.basename(path)[:32]}-{crc32(os.fsencode(path)):08x}"


def projects(store: str) -> str:
    return f"{store}/projects"


def catalog(store: str) -> str:
    return f"{projects(store)}/catalog.json"


def untidy_marker(store: str) -> str:
    """Exists while a removal or a merge of projects is unfinished."""
    return f"{projects(store)}/.untidy"


def bell(store: str) -> str:
    """Written whenever a project changes, so that one watch serves any number of them."""
    return f"{store}/.projects-changed"


def ring_bell(store: str) -> None:
    with suppress(OSError):  # the daemon also looks by itself now and then
        fd = os.open(bell(store), os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(fd, b"\n")
        finally:
            os.close(fd)


def privacy_marker(store: str) -> str:
    """While this file exists, the store's notes go to no sync folder and no summarizer."""
    return f"{store}/PRIVATE"
