"""One process has the model, and others borrow it."""

import json
import os
import signal
from pathlib import Path

import msgpack
import pytest

from optmemd.core.errors import MemoError
from optmemd.retrieval.embedding.profiles import BUILT_IN, ENGLISH
from tests.benchmarks.footprint import family, wait_for_meaning
from tests.support.machine import wait_until
from tests.support.sandbox import linux_only

TEXTS = ["The car is parked behind the bakery.", "Пароли хранятся в сейфе.", "", "word " * 200]


def over_the_wire(message):
    from optmemd.retrieval.embedding import loan

    return msgpack.unpackb(msgpack.packb(loan.lend(msgpack.unpackb(msgpack.packb(message)))))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_borrowed_model_gives_the_very_same_vectors(real_home, monkeypatch, name):
    from optmemd.retrieval.embedding import loan, model

    monkeypatch.setenv("HOME", str(real_home))
    monkeypatch.setattr(model, "_loaded", {})
    own, borrowed = model.load(name, False), loan.borrow(name, False, over_the_wire)
    assert (borrowed.profile, borrowed.checksum) == (own.profile, own.checksum)
    for text, of_backlog in zip(TEXTS, borrowed.embed_backlog(TEXTS), strict=True):
        assert list(own.embed_note(text)) == list(borrowed.embed_note(text)) == list(of_backlog)
        borrowed.begin(text, is_query=True)
        asked = [each.embed_query(text, lambda word: len(word) + 1) for each in (borrowed, own)]
        assert list(asked[0]) == list(asked[1])
    if name == ENGLISH.name:
        assert borrowed.knows("bakery") and not borrowed.knows("bäckerei")
    own.checksum += 1
    with pytest.raises(MemoError, match="changed meanwhile"):
        borrowed.embed_note("x")


@linux_only
@pytest.mark.processes
def test_one_child_has_the_model_and_no_other_holds_up_a_hook(served, real_home):
    def owners():
        maps = {pid: Path(f"/proc/{pid}/maps").read_text() for pid in family(served)}
        return [pid for pid in maps if "onnxruntime" in maps[pid]]

    def found():
        result = served.json("search", "where is my automobile?")
        return result["semantic"] and result["lines"][0]["text"] == TEXTS[0]

    (served.base / "cache").mkdir(exist_ok=True)
    (served.base / "cache/models").symlink_to(real_home / ".optmem/cache/models")
    served.fill([TEXTS[0], *(f"Invoice {number} was paid." for number in range(20))])
    served("settings", "search.semantic=true")
    wait_until(found, 100), wait_for_meaning(served)
    assert served.json("review")["semantic"] and len(owners()) == 1

    os.kill(owners()[0], signal.SIGKILL)
    assert found() and len(owners()) == 1

    workers = set(family(served)[1:]) - set(owners())
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    try:
        search = served.spawn(served.command("search", "car", "--json"))
        wait_for_meaning(served)
        assert search.poll() is None
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGCONT)
    assert json.loads(search.communicate()[0])["semantic"]
