"""Where things live. All follow from HOME, since plugins run with little else."""

import os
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
