"""A model behind a command: the prompt on stdin, the line on stdout."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

import trio

from optmemd.core.text import clipped, harmless
from optmemd.machine.settings import Settings
from optmemd.summarizer.model import MAX_ANSWER_BYTES, ModelError

PRESETS = {
    "claude": "claude -p --safe-mode --tools '' --strict-mcp-config --no-session-persistence "
    "--system-prompt 'You compress notes into one line.' --output-format json{model}",
    "codex": "codex exec --skip-git-repo-check --ephemeral -s read-only --disable hooks "
    "--disable shell_tool -c 'web_search=\"disabled\"'{model} -o answer - >/dev/null && cat answer",
}
# The read ends when our end of the pipe closes, so the group dies even if we are killed.
_WITH_LIFELINE = '(read _ <"/dev/fd/$1"; kill -s KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$2"'
_NOT_INHERITED = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "LISTEN_FDS", "LISTEN_PID", "CLAUDECODE")


class CommandModel:
    def __init__(self, settings: Settings) -> None:
        self._name = settings.text("summarizer.command")
        model = settings.text("summarizer.model")
        option = f" --model {shlex.quote(model)}" if model else ""
        self._script = (
            PRESETS[self._name].format(model=option) if self._name in PRESETS else self._name
        )

    async def complete(self, prompt: str) -> str:
        if not self._script:
            raise ModelError("summarizer.command is not set", lasting=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(prompt.encode())
            stdin.seek(0)
            code, output = await self._run(folder, stdin, stderr)
            stderr.seek(max(stderr.tell() - 1000, 0))
            complaint = stderr.read().decode(errors="replace")
        if self._name == "claude":
            with suppress(ValueError, LookupError, TypeError):
                result = json.loads(output)
                code, output = code or int(result["is_error"]), str(result["result"])
        if code:
            last_line = (complaint.strip() or output.strip()).rpartition("\n")[2]
            message = f"the command exited with {code}: {clipped(harmless(last_line), 160)}"
            raise ModelError(message, lasting=code in (126, 127))
        return output

    async def _run(self, folder: str, stdin: IO[bytes], stderr: IO[bytes]) -> tuple[int, str]:
        environment = {name: os.environ[name] for name in os.environ if name not in _NOT_INHERITED}
        # An agent CLI may call memo or fire its hook. Neither may cause more work.
        environment |= {"OPTMEM_READONLY": "1", "OPTMEM_SUMMARIZER": "1"}
        lifeline, our_end = os.pipe()
        try:
            process = await trio.lowlevel.open_process(
                ["/bin/sh", "-c", _WITH_LIFELINE, "sh", str(lifeline), self._script],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd=folder,
                env=environment,
                pass_fds=[lifeline],
                start_new_session=True,
            )
            return await _finished(process)
        finally:
            os.close(lifeline)
            os.close(our_end)


async def _finished(process: trio.Process) -> tuple[int, str]:
    assert process.stdout
    output = b""
    try:
        async for chunk in process.stdout:
            if len(output := output + chunk) > MAX_ANSWER_BYTES:
                raise ModelError("the command printed over 1 MiB")
        return await process.wait(), output.decode(errors="replace")
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        with trio.CancelScope(shield=True):
            await process.stdout.aclose()
            await process.wait()
