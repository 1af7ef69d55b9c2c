"""Runs commands in the test's own process, where the disk can be faulted."""

from optmemd.commands.context import Context, Request
from optmemd.commands.dispatch import execute, prepare
from optmemd.commands.reply import Reply
from optmemd.memory.memory import Memory
from optmemd.projects.library import Library


def run(path, *argv, disk=None, today="2026-01-01", **fields):
    request = Request([str(word) for word in argv], str(path), today, **fields)
    call = prepare(request)
    if isinstance(call, Reply):
        return call
    with Library(str(path), disk) as library:
        return execute(call, Context(request, library))


def ok(path, *argv, **options):
    reply = run(path, *argv, **options)
    assert (reply.code, reply.err) == (0, "")
    return reply.out


def opened(path, disk=None):
    memory = Memory(str(path), disk)
    memory.refresh()
    return memory


def summaries_of(path):
    with opened(path) as memory:
        sizes = [1 << level for level in range(1, memory.log.count.bit_length())]
        return {
            str(block): text for size in sizes for block, text in memory.summaries.of_size(size)
        }
