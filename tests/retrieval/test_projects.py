"""Search, recall and indexes across the global memory and projects."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import trio

from optmemd.core.progress import unwatched
from optmemd.frontends import worker
from optmemd.frontends.daemon import indexer
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.retrieval import upkeep
from optmemd.retrieval.embedding import status
from optmemd.retrieval.index.words import WordIndex
from tests.support.inprocess import ok, opened, run
from tests.support.machine import DATA, wait_until

CORPUS = (DATA / "coding/shop.memories.txt").read_text().splitlines()
QUESTIONS = [
    json.loads(line)["question"]
    for line in (DATA / "coding/shop.questions.jsonl").read_text().splitlines()
]


def fill(store, lines, *flags):
    (file := store.parent / "lines.txt").write_text("".join(f"{line}\n" for line in lines))
    ok(store, "import", file, *flags)


def add_project(store, name, lines):
    """Gives its folder."""
    folder = store.parent / name
    folder.mkdir()
    ok(store, "projects", "link", name, folder, "--new")
    fill(store, lines, "--project", name)
    return str(folder)


def store_of(store, name):
    return read_catalog(str(store)).named(name).store


def cache_of(store, name):
    return Path(paths.store_cache(store_of(store, name)))


def ids(output):
    return [line.split()[0] for line in output.splitlines() if line.startswith("#")]


def hits(output):
    result = json.loads(output)
    return [(line["date"], line["text"]) for line in result["lines"]]


def split_corpus(store):
    """By day, since notes written together vouch for each other. Gives the project's folder."""
    own = sorted({line[:10] for line in CORPUS})[::2]
    fill(store, [line for line in CORPUS if line[:10] not in own])
    return add_project(store, "shop", [line for line in CORPUS if line[:10] in own])


@pytest.fixture
def whole(tmp_path):
    (tmp_path / "whole").mkdir()
    fill(tmp_path / "whole", CORPUS)
    return tmp_path / "whole"


@pytest.fixture
def api(store):
    fill(store, ["2026-01-02 deploy on fridays"])
    add_project(store, "shop", ["2026-01-04 deploy with fly"])
    return add_project(store, "api", ["2026-01-01 deploy by hand", "2026-01-03 deploy with zarf"])


@pytest.fixture
def toy_model(monkeypatch):
    """Hashes words, so that it is quick. Every text has one component in common."""
    np = pytest.importorskip("numpy")
    from zlib import crc32

    from optmemd.retrieval.embedding.profiles import ENGLISH

    class Toy:
        dimensions, checksum, profile = 64, 0, ENGLISH.profile

        def knows(self, word):
            return True

        def begin(self, text, is_query):
            pass

        def embed_note(self, text):
            vector = np.ones(64, np.float32) / 4
            for word in text.lower().split():
                vector[crc32(word[:4].encode()) % 64] += 1
            return vector / np.linalg.norm(vector)

        def embed_backlog(self, texts):
            return list(map(self.embed_note, texts))

        def embed_query(self, text, weight_of):
            return self.embed_note(" ".join(word for word in text.split() if weight_of(word) > 0.5))

    monkeypatch.setattr(status, "has_libraries", lambda: True)
    monkeypatch.setattr(status, "_embedder", lambda settings, download: Toy())


@pytest.mark.parametrize("command", ["search", "recall"])
def test_flags_choose_the_memories(store, api, command):
    def found(*flags, cwd=api):
        return sorted(ids(ok(store, command, "deploy", *flags, cwd=cwd)))

    assert found() == found("--here") == ["#0", "#api:0", "#api:1"]
    assert found("--global") == found(cwd="") == ["#0"]
    (new := store.parent / "new").mkdir()
    assert found(cwd=str(new)) == found("--here", cwd=str(new)) == ["#0"]
    assert found("--project", "shop") == ["#shop:0"]
    assert found("--all") == ["#0", "#api:0", "#api:1", "#shop:0"]
    lines = json.loads(ok(store, command, "fridays|zarf", "--json", cwd=api))["lines"]
    assert {line.get("project"): line["first"] for line in lines} == {None: 0, "api": 1}


def test_recall_merges_by_date_within_one_budget(store, api):
    fill(store, ["2026-01-05 deploy twice"], "--project", "api")
    ok(store, "move", "shop:0", "--project", "api")  # last in the log, and not the newest
    in_order = ["#api:0", "#0", "#api:1", "#api:3", "#api:2"]
    assert ids(ok(store, "recall", "deploy", "--all")) == in_order
    fill(store, [f"2026-02-01 deploy {n} {'x' * 200}" for n in range(150)])
    fill(store, ["2026-03-01 deploy last"], "--project", "shop")
    output = ok(store, "recall", "deploy", "--all")
    assert ids(output)[-2:] == ["#150", "#shop:1"] and len(output) < 20_100
    assert f"Newest {len(ids(output))} of 156 matches." in output


def test_dates_counts_corrections_and_summaries_hold_across_memories(store, api):
    def found(*flags):
        return ids(ok(store, "search", "deploy", "--all", *flags).partition("Summaries")[0])

    assert found("-n", 1) == ["#shop:0"] and len(found("-n", 3)) == 3
    assert found("--since", "2026-01-02", "--until", "2026-01-03") == ["#api:1", "#0"]
    ok(store, "amend", "api:0", "ship by script")
    assert "#api:2" in found() and found()[-1] == "#api:0"
    long = [f"2026-02-01 {n} {'x' * 200}" for n in range(2)]
    add_project(store, "web", long)
    fill(store, ["2026-02-01 padding", *long])
    ok(store, "nap", "web:0-1", "the kestrel rollout")
    ok(store, "nap", "2-3", "a kestrel nests here")
    output = ok(store, "search", "kestrel rollout", "--all")
    assert ids(output)[0] == "#web:0-1" and "zoom web:a-b" in output and "#2-3" in ids(output)


def test_a_split_corpus_ranks_as_the_whole_does(store, whole):
    folder = split_corpus(store)
    for question in QUESTIONS:
        expected = hits(ok(whole, "search", question, "--json"))
        assert hits(ok(store, "search", question, "--json", cwd=folder)) == expected


def test_a_split_corpus_ranks_by_meaning_as_the_whole_does(store, whole, toy_model):
    from optmemd.commands.context import Host, Request
    from optmemd.frontends.direct import run_directly

    def search(path, question):
        # With -n 20 all notes are candidates. Otherwise ids settle the toy model's many ties.
        argv = ["search", question, "-n", "20", "--json"]
        request = Request(argv, str(path), "2026-01-01", cwd=folder)
        return run_directly(request, Host(keeps_model=True, request_indexing=lagging.add)).out

    folder, lagging = split_corpus(store), set()
    ok(store, "settings", "search.semantic=true")
    ok(whole, "index")
    ok(store, "index", "--global")
    assert json.loads(search(store, "database"))["meaning"].startswith("catching up")
    assert lagging == {store_of(store, "shop")}
    ok(store, "index")
    for question in QUESTIONS:
        output = search(store, question)
        assert json.loads(output)["semantic"] and hits(output) == hits(search(whole, question))


def test_vectors_that_were_complete_are_looked_at_again_after_a_change(
    store, toy_model, monkeypatch
):
    def best(query):
        result = json.loads(ok(store, "search", query, "--json"))
        assert result["semantic"]
        return result["lines"][0]["text"]

    monkeypatch.setattr("optmemd.retrieval.embedding.vectors._ROWS_AT_ONCE", 4)
    fill(store, CORPUS)
    ok(store, "settings", "search.semantic=true")
    ok(store, "index")
    (complete,) = Path(paths.cache()).glob("*/vectors-*.complete")
    assert complete.read_text().endswith(f" {len(CORPUS)}")
    fill(store, ["2026-05-30 zebrafish"])
    assert best("zebrule") == "zebrafish"
    complete.with_suffix("").unlink()
    assert best("zebrule") == "zebrafish" and best(CORPUS[1][11:]) == CORPUS[1][11:]
    log, old = store / "LOG.txt", CORPUS[0][11:].encode()
    log.write_bytes(log.read_bytes().replace(old, b"quokka".ljust(len(old))))
    assert best("what was quokzy") == "quokka"


def test_the_size_of_a_chunk_changes_no_result(whole, toy_model, monkeypatch):
    ok(whole, "settings", "search.semantic=true")
    ok(whole, "index")
    expected = [ok(whole, "search", question) for question in QUESTIONS[:5]]
    monkeypatch.setattr("optmemd.retrieval.embedding.vectors._ROWS_AT_ONCE", 2)
    assert [ok(whole, "search", question) for question in QUESTIONS[:5]] == expected


@pytest.mark.parametrize("has_vectors", [True, False])
def test_meaning_needs_no_daemon_and_no_writable_cache(store, toy_model, monkeypatch, has_vectors):
    def search(query):
        return json.loads(ok(store, "search", query, "--json"))

    def files():
        return {
            path: path.read_bytes() for path in Path(paths.cache()).rglob("*") if path.is_file()
        }

    def read_only(call):
        def refusing(path, *arguments, **options):
            if str(path).startswith(paths.cache()) and arguments[0] != os.O_RDONLY:
                refused.append(path)
                raise OSError(errno.EROFS, "Read-only file system", path)
            return call(path, *arguments, **options)

        return refusing

    fill(store, CORPUS)
    ok(store, "settings", "search.semantic=true")
    if has_vectors:
        ok(store, "index")
    fill(store, ["2026-05-30 zebrafish"])
    log = store / "LOG.txt"
    log.write_bytes(
        log.read_bytes().replace(CORPUS[0][11:].encode(), b"quokka".ljust(len(CORPUS[0]) - 11))
    )
    before, refused = files(), []
    for name in ("open", "mkdir"):
        monkeypatch.setattr(os, name, read_only(getattr(os, name)))
    # To the toy model, words with the same four first letters mean the same.
    assert search("zebrule")["lines"][0]["text"] == "zebrafish"
    assert search("what was quokzy")["lines"][0]["text"] == "quokka"
    assert refused and files() == before
    fill(store, [f"2026-06-01 filler {n}" for n in range(70)])
    result = search("zebrafish")
    assert len(result["lines"]) == 1 and not result["semantic"]
    assert "memo index" in result["meaning"]


def test_all_keeps_few_files_open(store, monkeypatch):
    for n in range(20):
        add_project(store, f"p{n}", [f"2026-01-{n + 1:02} deploy {n}"])
    counts, refresh = [], Memory.refresh

    def counting(memory):
        refresh(memory)
        counts.append(len(os.listdir("/dev/fd")))

    monkeypatch.setattr(Memory, "refresh", counting)
    assert ok(store, "index") == "Indexed 20 notes in the global memory and 20 projects.\n"
    assert len(ids(ok(store, "search", "deploy", "--all", "-n", 50))) == 20
    assert len(ids(ok(store, "recall", "deploy", "--all"))) == 20
    assert max(counts) - min(counts) < 20


def test_what_cannot_be_read_is_left_out_and_named(store, api):
    log = Path(store_of(store, "api"), "LOG.txt")
    log.write_bytes(b"not a log\n" * 70)
    for command in ("search", "recall"):
        output = ok(store, command, "deploy", "--all")
        assert sorted(ids(output)) == ["#0", "#shop:0"] and "api was left out" in output
    reply = run(store, "index")
    assert reply.code == 1 and "api was left out" in reply.err and cache_of(store, "shop").exists()
    Path(paths.catalog(str(store))).write_text("{")
    output = ok(store, "search", "deploy", cwd=api)
    assert ids(output) == ["#0"] and "catalog.json" in output


def test_index_takes_one_memory_when_told_to(store, api):
    assert ok(store, "index", "--global") == "Indexed 1 note.\n"
    assert ok(store, "index", "--here", cwd=api) == "Indexed 2 notes.\n"
    assert cache_of(store, "api").exists() and not cache_of(store, "shop").exists()


@pytest.mark.parametrize(
    "argv",
    [
        ["redact", "api:1", "--yes"],
        ["move", "api:1", "--global"],
        ["projects", "remove", "api", "--yes"],
    ],
)
def test_text_that_leaves_a_project_leaves_its_cache(store, api, argv):
    def cached():
        return b"".join(path.read_bytes() for path in cache.glob("*"))

    cache = cache_of(store, "api")
    ok(store, "index")
    assert b"zarf" in cached()
    ok(store, *argv)
    assert b"zarf" not in cached()
    ok(store, "index")
    assert b"zarf" not in cached()


@pytest.mark.parametrize("job", ["words", "vectors"])
def test_an_indexer_at_work_does_not_bring_back_a_removed_cache(store, api, toy_model, job):
    class RemovedJustBefore(Disk):
        def make_folder(self, path):
            if os.path.isdir(project):
                ok(store, "projects", "remove", "api", "--yes")
            super().make_folder(path)

    project, cache = store_of(store, "api"), cache_of(store, "api")
    with opened(project, RemovedJustBefore()) as memory, pytest.raises(Exception, match="No mem"):
        if job == "words":
            upkeep.index_some(memory, unwatched)
        else:
            status.embed_some(memory, Settings({}), unwatched)
    assert not os.path.exists(project) and not cache.exists()


class InProcessWorkers:
    def __init__(self):
        self.asked = []

    async def ask(self, message):
        self.asked.append(message["store"])
        return worker.index(message)


async def test_the_daemon_opens_only_what_changed_or_lags(store, api):
    async def opened_by_a_round():
        workers.asked.clear()
        await job.catch_up(embeds=False)
        return workers.asked

    workers, wanted, shop = InProcessWorkers(), indexer.IndexWanted(), store_of(store, "shop")
    job = indexer._Indexer(str(store), wanted, workers)
    Path(store_of(store, "api"), "LOG.txt").write_bytes(b"not a log\n" * 70)
    assert len(await opened_by_a_round()) == 3 and cache_of(store, "shop").exists()
    assert await opened_by_a_round() == []
    await trio.to_thread.run_sync(ok, store, "note", "--project", "shop", "more")
    assert await opened_by_a_round() == [shop]
    shutil.rmtree(cache_of(store, "shop"))
    wanted.lagging.add(shop)
    assert await opened_by_a_round() == [shop] and cache_of(store, "shop").exists()


@pytest.mark.processes
def test_a_real_daemon_indexes_projects_and_hears_the_bell(served, monkeypatch):
    def indexed():
        with opened(store_of(served.store, "api")) as memory, WordIndex(memory) as index:
            return index.covered

    monkeypatch.setenv("HOME", str(served.home))
    folder = add_project(served.store, "api", ["2026-01-01 deploy by hand"])
    served("settings", "search.semantic=true", f"search.model={served.root}")
    assert ids(served("search", "deploy", cwd=folder)) == ["#api:0"]
    wait_until(lambda: indexed() == 1)
    add_project(served.store, "later", ["2026-01-01 deploy with fly"])
    wait_until(lambda: (cache_of(served.store, "later") / "words-2.db.seal").exists())
    assert served.json("status", "--project", "later")["meaning"].startswith("unavailable")
