import json
import weakref

import pytest

from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding.choice import has_other_languages, is_foreign
from optmemd.retrieval.embedding.profiles import ENGLISH, MULTILINGUAL
from tests.support.machine import DATA, wait_until

pytestmark = pytest.mark.processes

WORKDAYS = (DATA / "workdays/notes.jsonl").read_text().splitlines()
IN_ENGLISH = [json.loads(line)["text"] for line in WORKDAYS]
IN_GERMAN = [
    "Die Datenbank wird jede Nacht gesichert und danach automatisch auf Fehler geprüft.",
    "Unsere Bürokatze heißt Miso und darf nicht gefüttert werden, weil sie zu dick ist.",
    "Rechnungen werden immer am letzten Werktag verschickt, niemals früher.",
    "Neue Kollegen bekommen ihren Schlüssel erst, wenn sie unterschrieben haben.",
    "Freitags wird nichts ausgeliefert, weil dann niemand erreichbar ist.",
    "Der Drucker im zweiten Stock funktioniert nur, wenn man ihn vorher ausschaltet.",
]


@pytest.fixture
def load(real_home, monkeypatch):
    from optmemd.retrieval.embedding import model

    monkeypatch.setenv("HOME", str(real_home))
    monkeypatch.setattr(model, "_loaded", {})
    return lambda built_in: model.load(built_in.name, download=False)


def test_prose_decides_and_not_names_or_code(load):
    knows = load(ENGLISH).knows
    for text in (
        *IN_GERMAN,
        "Las copias de seguridad se guardan durante treinta días y luego se borran.",
        "Les sauvegardes sont conservées pendant trente jours, puis supprimées.",
        "Резервные копии хранятся тридцать дней.",
        "本番環境へのデプロイは月曜日だけです。",
        "बैकअप तीस दिनों तक रखे जाते हैं।",
    ):
        assert is_foreign(text, knows), text
    for text in (
        "Ask Jürgen Größmann or 田中太郎 before you touch the billing tables.",
        "Run `kubectl rollout` via scripts/xkcd_qrz.sh with --no-vrfy and PGSSLMODE=require.",
        "The error on the German site says ungültig, which means invalid.",
        "danke schön",
        "",
    ):
        assert not is_foreign(text, knows), text


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (IN_ENGLISH, False),
        (IN_GERMAN[:4], False),
        (IN_ENGLISH + IN_GERMAN, False),
        (IN_GERMAN[:5], True),
        (IN_ENGLISH + IN_GERMAN * 4, True),
        (IN_GERMAN * 30 + IN_ENGLISH, True),
    ],
    ids=["English", "too few", "strays", "enough", "of late", "long ago"],
)
def test_it_takes_several_notes_and_a_share_of_the_memory(direct, load, notes, expected):
    direct.fill(f"{text[:250]} {number}" for number, text in enumerate(notes))
    with Memory(str(direct.store)) as memory:
        memory.refresh()
        assert has_other_languages(memory, load(ENGLISH).knows) == expected


def test_one_model_is_loaded_at_a_time(load):
    english = weakref.ref(load(ENGLISH))
    assert english() is load(ENGLISH)
    load(MULTILINGUAL)
    assert english() is None


def in_german_project(machine):
    (folder := machine.home / "kunde").mkdir()
    machine("note", "--here", "Das Projekt beginnt.", cwd=folder)
    for text in IN_GERMAN:
        machine("note", "--here", text, cwd=folder)
    return folder


def vector_files(machine):
    names = (path.name for path in machine.base.glob("cache/*/vectors-*"))
    return [name for name in names if "." not in name and "cues" not in name]


def test_one_project_in_german_brings_the_multilingual_model(served, hub):
    served("note", "Backups of the wiki are kept for 30 days.")
    served("settings", f"search.env.HF_ENDPOINT={hub.url}", "search.semantic=true")
    wait_until(lambda: served.json("status")["meaning"] == "on", 60)
    assert "(220 MB) would be downloaded" in served.json("status")["model"]
    (english_vectors,) = vector_files(served)
    assert not hub.asked_for(MULTILINGUAL.name)

    hub.is_open.clear()
    folder = in_german_project(served)
    wait_until(lambda: hub.asked_for(MULTILINGUAL.name), 60)
    assert served.json("status")["model"].startswith(f"{ENGLISH.name}, until")
    meanwhile = served.json("search", "Drucker", cwd=folder)
    assert meanwhile["semantic"] and "Drucker" in meanwhile["lines"][0]["text"]

    hub.is_open.set()
    wait_until(lambda: served.json("status")["model"].startswith(MULTILINGUAL.name), 120)
    wait_until(lambda: len(now := vector_files(served)) == 2 and english_vectors not in now, 60)
    assert "Miso" in served.json("search", "what is our pet's name", cwd=folder)["lines"][0]["text"]

    served("projects", "remove", "kunde", "--yes")
    served("index")
    assert served.json("status")["model"].startswith(MULTILINGUAL.name)


def test_a_failed_download_leaves_the_english_model_and_is_not_repeated_at_once(served, hub):
    weights = hub.files.pop((MULTILINGUAL.name, "model.safetensors"))
    served.fill(IN_GERMAN)
    served.env["HF_ENDPOINT"] = hub.url
    served("settings", "search.semantic=true")
    wait_until(lambda: "has no model.safetensors" in served.json("status")["model"], 60)
    assert "has no model.safetensors" in served.run("doctor").stdout
    hub.requests.clear()
    served.fill(IN_ENGLISH[:20], "2026-02-01")
    wait_until(lambda: served.json("status")["meaning"] == "on", 60)
    assert not hub.requests

    assert "keep the English model" in served.run("index").stderr
    hub.files[MULTILINGUAL.name, "model.safetensors"] = weights
    served("index")
    status = served.json("status")
    assert status["model"].startswith(MULTILINGUAL.name) and status["meaning"] == "on"


@pytest.mark.parametrize("setting", ["search.semantic=false", f"search.model={ENGLISH.name}"])
def test_the_users_word_stands(direct, hub, setting):
    direct.env["HF_ENDPOINT"] = hub.url
    direct.fill(IN_GERMAN)
    direct("settings", "search.semantic=true"), direct("settings", setting)
    direct("index")
    assert not hub.asked_for(MULTILINGUAL.name)
