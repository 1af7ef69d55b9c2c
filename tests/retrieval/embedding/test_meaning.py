"""Cues, other languages and small talk, with the real models."""

from pathlib import Path

import pytest

from optmemd.machine import paths
from optmemd.retrieval.embedding.profiles import ENGLISH, MULTILINGUAL
from tests.support import labelled
from tests.support.labelled import GLOBAL, LabelledSet
from tests.support.machine import DATA

SMALL_TALK = ["да, это нормально, спасибо", "alles klar, danke dir", "好的，谢谢你", "ok, thanks"]


@pytest.fixture
def store_of(real_home, tmp_path, monkeypatch):
    from optmemd.retrieval.embedding import model
    from tests.benchmarks.quality import Store

    (cache := tmp_path / "home/.optmem/cache").mkdir(parents=True)
    (cache / "models").symlink_to(real_home / ".optmem/cache/models")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(model, "_loaded", {})

    def store_of(texts, built_in):
        notes = [{"date": "2026-01-01", "text": t, "fact": at} for at, t in enumerate(texts)]
        return Store(tmp_path, LabelledSet("", {GLOBAL: notes}, []), built_in.name)

    return store_of


def asking(text):
    return {"prompt": text, "project": GLOBAL}


def test_a_cue_gets_its_vector_when_it_is_set_and_loses_it_with_its_note(store_of, tmp_path):
    mira = (
        "Call Mira on 0171 555 0199 before nine in the morning. She never reads her mail, and her "
        "colleague at the front desk does not pass on messages."
    )
    store = store_of(["Lunch is at noon.", mira, "Tabs are banned."], ENGLISH)
    question = asking("the kitten seems sick today")
    assert store.hook(question) == []
    store.run("cue", 1, "book a flight; the cat is sick; renew the passport")
    assert store.hook(question) == [1] and store.search(question)[0] == 1
    (vectors,) = Path(paths.store_cache(str(tmp_path / "store"))).glob("*-cues-rows-*[0-9]")
    assert any(vectors.read_bytes())
    store.run("redact", 1, "--yes")
    assert not any(vectors.read_bytes())
    assert store.hook(question) == [] and not any(vectors.read_bytes())


@pytest.mark.parametrize("built_in", [ENGLISH, MULTILINGUAL])
def test_small_talk_brings_nothing(store_of, built_in):
    memories = labelled.memories(DATA / "languages")
    texts = [n["text"] for name in ("sklad", "werkstatt", "dianshang") for n in memories[name][:12]]
    store = store_of(texts, built_in)
    assert [store.hook(asking(text)) for text in SMALL_TALK] == [[]] * len(SMALL_TALK)


def test_an_english_prompt_finds_a_fact_in_german_or_chinese(store_of):
    texts = [
        "Rechnungen werden immer am letzten Werktag des Monats verschickt, niemals früher, weil "
        "die Buchhaltung sie vorher prüft.",
        "数据库备份每天凌晨三点执行，保留三十天，之后自动删除。恢复之前要先通知值班的同事。",
        "Der Drucker im zweiten Stock funktioniert nur, wenn man ihn vorher ausschaltet.",
    ]
    store = store_of(texts, MULTILINGUAL)
    assert store.hook(asking("On which day of the month do we send out the invoices?")) == [0]
    assert store.hook(asking("When does the database backup run, and how long is it kept?")) == [1]
