"""Runs a request and turns its result, or its failure, into what the user sees."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from optmemd.commands.arguments import Call, HelpWanted, parse
from optmemd.commands.checkouts import checking
from optmemd.commands.context import Context, Request
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.scope import finish_erasing, finish_reorganising, selected, with_current_ids
from optmemd.commands.usage import Answered, count
from optmemd.core.errors import Busy, Expired, MemoError, explained
from optmemd.core.results import Line, Saved
from optmemd.projects.library import Project

_OUTCOME_UNKNOWN = (
    "The daemon has the same request and does not answer, so the outcome is unknown. "
    "Look before you repeat it.\n"
)
_MARKS_UNKNOWN = "STATE.db cannot be read, so some corrections may not be marked.\n"


class SavedNote(NamedTuple):
    """A note that is on disk, and whose caller has not been answered yet."""

    call: Call
    context: Context
    saved: Saved

    def reply(self, similar: list[Line]) -> Reply:
        if similar:
            self.saved["similar"] = similar
        return _success(self.call, self.context, self.saved)


def prepare(request: Request) -> Call | Reply:
    """The call that the request asks for, or the reply if there is nothing to run."""
    try:
        call = parse(request.argv, request.is_agent_call)
    except HelpWanted as wanted:
        from optmemd.commands.help import help_text

        return Reply(0, help_text(wanted.topic) + "\n")
    except MemoError as error:
        return failure(request, error)
    if request.readonly and call.is_writing:
        refusal = (
            f"This session may only read the memory, so {call.name} was refused. Report what is "
            "worth keeping to the main agent or the user."
        )
        return failure(request, MemoError(refusal))
    return call


def execute(call: Call, context: Context) -> Reply:
    """Runs the call, and gives its output or its error. Raises only `Expired`."""
    return execute_for_result(call, context)[0]


def execute_for_result(call: Call, context: Context) -> tuple[Reply, object]:
    """Like `execute`, with the result as data too. That is None after an error.

    With several ids, each is done by itself, whatever befalls the others, and the result is a list.
    """
    if not call.further:
        return _execute_one(call, context)
    calls, replies, results = [call, *call.further], [], []
    for each in calls:
        reply, result = _execute_one(each, context._replace(has_more_ids=each is not calls[-1]))
        replies.append(reply)
        results.append(result)
        # Once one is done, the caller must not be told that nothing was.
        context = context._replace(request=context.request._replace(expires=None))
    codes, outs, errors = zip(*replies, strict=True)
    return Reply(max(codes), "".join(outs), "".join(errors)), results


def _execute_one(call: Call, context: Context) -> tuple[Reply, object]:
    context.library.today = context.request.today
    context.library.is_hurried = call.command.is_hurried
    try:
        finish_erasing(context, waits=call.is_writing)
        if call.is_writing:
            finish_reorganising(context)
        with checking(context, call.command.git_seconds) as checkouts:
            context = selected(call, context._replace(wants_json=call.as_json))
            if call.command.reads_first:
                context.memory.refresh()
            result = call.command.function(context, **with_current_ids(call, context))
            checkouts.mark_all(result)
        if call.command.streams:
            return _stream(call, context, result), None
        reply = _success(call, context, result)
        count([Answered(call, context, result, reply.out)])
        return reply, result
    except Expired:
        raise
    except Exception as error:
        reply = failure(context.request, error, context.project)
        if isinstance(error, Busy) and context.host.daemon_has_request:
            reply = reply._replace(err=reply.err + _OUTCOME_UNKNOWN)
        return reply, None


def execute_notes(jobs: Sequence[tuple[Call, Context]]) -> list[Reply | SavedNote | Expired]:
    """Runs `note` calls with a single lock and fsync for each memory."""
    from optmemd.commands.notes.note import NoteCall, note_together

    jobs[0][1].library.today = min(context.request.today for _, context in jobs)
    finish_erasing(jobs[0][1], waits=True)
    finish_reorganising(jobs[0][1])
    try:
        calls = [NoteCall(selected(call, context), **call.arguments) for call, context in jobs]
    except (MemoError, OSError) as error:  # nothing is written yet, so each can fail alone
        if len(jobs) == 1:
            return [failure(jobs[0][1].request, error)]
        return [reply for job in jobs for reply in execute_notes([job])]
    try:
        outcomes = note_together(calls)
    except Exception as error:
        return [failure(context.request, error) for _, context in jobs]
    replies: list[Reply | SavedNote | Expired] = []
    for (call, _), (context, *_), outcome in zip(jobs, calls, outcomes, strict=True):
        if isinstance(outcome, Expired):
            replies.append(outcome)
        elif isinstance(outcome, MemoError | OSError):
            replies.append(failure(context.request, outcome))
        else:
            replies.append(SavedNote(call, context, outcome))
    count([Answered(*each) for each in replies if isinstance(each, SavedNote)])
    return replies


def failure(request: Request, error: Exception, project: Project | None = None) -> Reply:
    cause = (
        explained(error, request.store) if isinstance(error, MemoError | OSError) else _bug(error)
    )
    advice = (
        f"\n{Wording(request, project.name if project else None).run(cause.run)}"
        if cause.run
        else ""
    )
    return Reply(1, "", f"{cause}{advice}\n")


def _success(call: Call, context: Context, result: object) -> Reply:
    project = context.project.name if context.project else None
    if isinstance(result, dict):
        # A command that has started a project says so itself.
        project = result.setdefault("project", project) if project else result.get("project")
    wording = Wording(context.request, project, context.notice, call.is_here_by_default)
    text = call.command.renderer(result, wording)
    # A renderer gives a whole reply where a result can be a partial failure.
    reply = text if isinstance(text, Reply) else Reply(0, text and text + "\n")
    if call.command.shows_marks and context.memory.state.fault:  # MARKS.txt may be an old copy
        reply = reply._replace(err=reply.err + _MARKS_UNKNOWN)
    if call.as_json:
        import json

        return reply._replace(out=json.dumps(result) + "\n")
    return reply


def _stream(call: Call, context: Context, entries: Iterable[object]) -> Reply:
    """Writes to stdout as it goes, so it runs only in the caller's process."""
    import json

    render, wording = call.command.renderer, Wording(context.request)
    with suppress(BrokenPipeError), open(1, "w", encoding="utf-8", closefd=False) as output:
        for entry in entries:
            output.write(json.dumps(entry) + "\n" if call.as_json else render(entry, wording))
    return Reply(0)


def _bug(error: Exception) -> MemoError:
    """Names the place and not the exception's text, which could hold a note."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return MemoError(
        f"Internal error: {type(error).__name__} at {os.path.basename(frame.filename)}:"
        f"{frame.lineno}. Please report it, and check the store.",
        "check",
    )
