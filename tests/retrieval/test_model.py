import shutil

import pytest

from tests.support.machine import DATA, model_hub_variables, wait_until

pytestmark = pytest.mark.processes


def best(machine, query):
    result = machine.json("search", query)
    assert result["semantic"]
    return result["lines"][0]["text"]


def test_the_real_model(served):
    """Downloads the default model from Hugging Face."""
    pytest.importorskip("onnxruntime")
    served.env |= model_hub_variables()
    served("import", DATA / "coding/shop.memories.txt")
    assert served("search", "database") == "No match.\n"
    served("settings", "search.semantic=true")
    assert served.json("search", "Postgres")["lines"]  # from keywords, while it catches up
    state = wait_until(
        lambda: "catching" not in (now := served.json("status")["meaning"]) and now, 200
    )
    assert state == "on"
    assert "Postgres" in served("search", "database")
    served("note", "The office cat is called Miso.", env={"OPTMEM_DIRECT": "1"})
    assert "Miso" in best(served, "our pet")
    direct = served.json("search", "our pet", env={"OPTMEM_DIRECT": "1"})
    assert direct["semantic"] and "Miso" in direct["lines"][0]["text"]
    unrelated = served.json("search", "write a haiku about autumn rain")
    assert unrelated.get("weak") or not unrelated["lines"]
    assert "weak" not in served.json("search", "which database do we use for orders")

    served.log.write_bytes(
        served.log.read_bytes().replace(b"cat is called Miso", b"tram stop is close")
    )
    assert "tram" in best(served, "public transport")

    (snapshot,) = served.base.glob("cache/models/*/snapshots/*")
    shutil.copytree(snapshot, served.root / "model")
    served("settings", f"search.model={served.root}/model")
    assert served("index") == "Indexed and embedded 49 notes.\n"
    assert "Postgres" in served("search", "database")

    served.fill(["Backups of the wiki are kept for 30 days."], "2026-06-01")
    served.fill(["Storage got expensive: wiki snapshots now go after one week."], "2026-07-01")
    assert "one week" in best(served, "how long are backups of the wiki kept")
    assert "30 days" in best(served, "how long were backups of the wiki kept")


def test_direct_mode_never_downloads(direct):
    pytest.importorskip("onnxruntime")
    direct("note", "findable by words")
    direct("settings", "search.semantic=true")
    result = direct.json("search", "findable")
    assert len(result["lines"]) == 1 and "not downloaded yet" in result["meaning"]
    assert not (direct.base / "cache/models").exists()


def test_without_the_model_keywords_answer_and_status_says_why(served):
    served("note", "findable by words")
    served("settings", "search.semantic=true", f"search.model={served.root}")
    result = served.json("search", "findable")
    assert len(result["lines"]) == 1 and result["meaning"].startswith("unavailable")
    wait_until(lambda: served.json("status")["meaning"].startswith("unavailable"))
    assert "unavailable" in served.fails("index")
