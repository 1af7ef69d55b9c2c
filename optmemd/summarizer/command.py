"""A model behind a command: the prompt on stdin, the line on stdout."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import NamedTuple

import trio

from optmemd.core.text import clipped, harmless
from optmemd.machine import approved_key, environment
from optmemd.machine.settings import Settings
from optmemd.summarizer.model import MAX_ANSWER_BYTES, ModelError

# The read ends when our end of the pipe closes, so the group dies even if we are killed.
_WITH_LIFELINE = '(read _ <"/dev/fd/$1"; kill -s KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$2"'
_NOT_FOUND = 127
_CANNOT_RUN = (126, _NOT_FOUND)


class Exit(NamedTuple):
    code: int
    output: str
    complaint: str

    def require_success(self) -> None:
        if not self.code:
            return
        last_line = (self.complaint.strip() or self.output.strip()).rpartition("\n")[2]
        message = f"the command exited with {self.code}: {clipped(harmless(last_line), 160)}"
        if self.code == _NOT_FOUND:
            message += "; name the program's folder with memo settings summarizer.env.PATH=FOLDER"
        raise ModelError(message, lasting=self.code in _CANNOT_RUN)


class CommandModel:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._command = settings.text("summarizer.command")

    async def complete(self, prompt: str) -> str:
        if not self._command:
            raise ModelError("summarizer.command is not set", lasting=True)
        # Not this process's TMPDIR, which may lie in a project whose files an agent would read.
        parent = self._environment().get("TMPDIR", "/tmp")
        try:
            with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
                return await self._answer(prompt, folder)
        except OSError as error:
            raise ModelError(f"the command cannot be run: {error}") from None

    async def _answer(self, prompt: str, folder: str) -> str:
        outcome = await run_script(self._command, prompt, folder, self._environment())
        outcome.require_success()
        return outcome.output

    def _environment(self) -> dict[str, str]:
        variables = approved_key.in_this_process(self._settings)
        variables |= environment.for_part(self._settings, "summarizer")
        # An agent CLI may call memo or fire its hook. Neither may cause more work.
        return variables | {"OPTMEM_READONLY": "1", "OPTMEM_SUMMARIZER": "1"}


async def run_script(script: str, prompt: str, folder: str, variables: dict[str, str]) -> Exit:
    lifeline, our_end = os.pipe()
    with (
        open(lifeline),
        open(our_end, "w"),
        tempfile.TemporaryFile(dir=folder) as stdin,
        tempfile.TemporaryFile(dir=folder) as stderr,
    ):
        stdin.write(prompt.encode())
        stdin.seek(0)
        process = await trio.lowlevel.open_process(
            ["/bin/sh", "-c", _WITH_LIFELINE, "sh", str(lifeline), script],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=folder,
            env=variables,
            pass_fds=[lifeline],
            start_new_session=True,
        )
        code, output = await _finished(process)
        stderr.seek(max(stderr.tell() - 1000, 0))
        return Exit(code, output, stderr.read().decode(errors="replace"))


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
