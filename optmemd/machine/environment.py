"""The environment of the daemon and its children. It follows from HOME and the settings alone.

Any session may be the one that starts the daemon, and a project's variables must not choose the
program, the gateway or the account that gets every later note.
"""

import os
import pwd
import re
from contextlib import suppress
from glob import escape, glob

from optmem_client import home, socket_path
from optmemd.machine.settings import Settings

# Where installers put programs. Of a version manager's folders, the newest comes first.
_FOLDERS_IN_HOME = (
    ".local/bin",
    "bin",
    ".claude/local",
    ".npm-global/bin",
    ".bun/bin",
    ".cargo/bin",
    ".volta/bin",
    ".local/share/pnpm",
    "Library/pnpm",
    ".nvm/versions/node/*/bin",
    ".config/nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    "Library/Application Support/fnm/node-versions/*/installation/bin",
    ".local/share/mise/installs/node/*/bin",
    ".asdf/installs/nodejs/*/bin",
    ".nix-profile/bin",
)
_SYSTEM_FOLDERS = (
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/run/current-system/sw/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
    "/usr/sbin",
    "/sbin",
    "/snap/bin",
)
_NETWORK = r"(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
_FOR_DOWNLOADS = re.compile(rf"{_NETWORK}|HF_ENDPOINT|HF_HUB_\w*(TIMEOUT|XET)")
_FOR_MODELS = re.compile(
    rf"{_NETWORK}|(ANTHROPIC|OPENAI|CLAUDE_CODE_USE)_\w+|CLAUDE_CONFIG_DIR|CODEX_HOME"
)


def for_daemon(settings: Settings) -> dict[str, str]:
    environment = _of_account() | settings.variables("daemon")
    return environment | {"PATH": _path(environment), "OPTMEM_SOCKET": socket_path()}


def for_part(settings: Settings, part: str) -> dict[str, str]:
    """The daemon's, with what is set for the summarizer or for search on top."""
    environment, own = for_daemon(settings), settings.variables(part)
    path = ":".join([*_folders(own), environment["PATH"]])
    return environment | own | {"PATH": path}


def left_out_of_search(settings: Settings) -> dict[str, str]:
    """This shell's variables that a download may need, and that no setting gives it."""
    return _left_out(settings, "search", _FOR_DOWNLOADS)


def left_out_of_summarizer(settings: Settings) -> list[str]:
    """The names of this shell's variables that the summarizer may need, and does not get."""
    names = _left_out(settings, "summarizer", _FOR_MODELS)
    return sorted(names.keys() - {settings.text("summarizer.key_env")})


def _left_out(settings: Settings, part: str, wanted: re.Pattern[str]) -> dict[str, str]:
    given = for_part(settings, part)
    return {
        name: value
        for name, value in os.environ.items()
        if value and wanted.fullmatch(name) and name not in given
    }


def _of_account() -> dict[str, str]:
    environment = {"HOME": home() or "/"}
    with suppress(KeyError):  # a container's user may have no name
        account = pwd.getpwuid(os.getuid())
        environment |= {"USER": account.pw_name, "LOGNAME": account.pw_name}
    return environment


def _path(given: dict[str, str]) -> str:
    folders = _folders(given)
    for pattern in _FOLDERS_IN_HOME:
        folders += sorted(glob(f"{escape(home())}/{pattern}"), key=_version, reverse=True)
    folders += filter(os.path.isdir, _SYSTEM_FOLDERS)
    return ":".join(folders)


def _folders(given: dict[str, str]) -> list[str]:
    folders = map(os.path.expanduser, given.get("PATH", "").split(":"))
    return list(filter(os.path.isabs, folders))


def _version(folder: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder)]
