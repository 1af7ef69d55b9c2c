"""Which files a model is run from. Commands download from a hub on loopback."""

import json
import shutil

import pytest

from optmemd.core.errors import MemoError
from optmemd.retrieval.embedding.files import model_files
from optmemd.retrieval.embedding.profiles import ENGLISH, MULTILINGUAL

pytestmark = pytest.mark.processes  # the hub's client reads its address when it is imported

INT8, FULL, POOLING = "onnx/model_quantized.onnx", "onnx/model.onnx", "1_Pooling/config.json"
MEAN = b'{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false}'


@pytest.fixture
def machine(direct, hub):
    direct.env["HF_ENDPOINT"] = hub.url
    direct("note", "The office cat is called Miso.")
    direct("settings", "search.semantic=true")
    return direct


def test_only_the_pinned_revision_is_asked_for_and_only_once(machine, hub):
    machine("index")
    assert hub.asked_for(ENGLISH.name) == {(ENGLISH.revision, file) for file in ENGLISH.sha256}
    hub.requests.clear()
    machine("index", "--rebuild")
    assert "Miso" in machine("search", "our pet") and not hub.requests


def test_a_download_with_another_hash_is_deleted(machine, hub):
    good = hub.files[ENGLISH.name, INT8]
    hub.files[ENGLISH.name, INT8] = good.read_bytes().replace(b"pytorch", b"PYTORCH") + b"\n"
    assert "wrong SHA-256" in machine.fails("index")
    assert not machine.json("search", "cat")["semantic"]
    assert all(path.stat().st_size < 1e6 for path in machine.base.glob("cache/models/*/blobs/*"))
    hub.files[ENGLISH.name, INT8] = good
    machine("index")
    assert machine.json("search", "cat")["semantic"]


def test_a_file_that_is_damaged_later_is_not_run_and_is_replaced(machine):
    machine("index")
    with next(machine.base.glob(f"cache/models/*/snapshots/*/{INT8}")).open("r+b") as file:
        file.seek(10_000_000), file.write(b"damage")
    assert not machine.json("search", "cat")["semantic"]
    machine("index")
    assert machine.json("search", "cat")["semantic"]


@pytest.mark.parametrize(
    ("status", "cause"), [(503, "503 Service Unavailable"), (429, "429 Too Many Requests")]
)
def test_an_outage_is_named_and_no_other_file_stands_in(machine, hub, status, cause):
    graph, tokenizer = (hub.files[ENGLISH.name, file] for file in (INT8, "tokenizer.json"))
    own = {INT8: status, FULL: graph, "tokenizer.json": tokenizer, POOLING: MEAN}
    hub.files |= {("acme/own", name): content for name, content in own.items()}
    machine("settings", "search.model=acme/own")
    assert cause in machine.fails("index") and cause in machine.json("status")["meaning"]
    assert ("main", FULL) not in hub.asked_for("acme/own")

    del hub.files["acme/own", INT8]  # only a file that does not exist has a stand-in
    machine("index")
    assert "Miso" in machine("search", "our pet")


@pytest.fixture
def own(tmp_path):
    def describe(**configs):
        names = {"pooling": POOLING, "modules": "modules.json"}
        (tmp_path / "1_Pooling").mkdir()
        (tmp_path / "tokenizer.json").touch(), (tmp_path / "model.onnx").touch()
        for key, config in configs.items():
            name = names.get(key, "config_sentence_transformers.json")
            (tmp_path / name).write_text(json.dumps(config))
        return model_files(str(tmp_path), download=False).profile

    return describe


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_a_model_of_the_users_says_how_it_is_run(own, pooling):
    profile = own(pooling=pooling, general={"prompts": {"query": "q: ", "passage": "p: "}})
    assert (profile.pooling, profile.query_prefix, profile.note_prefix) == ("cls", "q: ", "p: ")


@pytest.mark.parametrize(
    ("configs", "reason"),
    [
        ({}, "has no 1_Pooling/config.json"),
        ({"pooling": {"pooling_mode_lasttoken": True}}, "pools by lasttoken"),
        ({"pooling": json.loads(MEAN) | {"pooling_mode_max_tokens": True}}, "and max_tokens"),
        ({"pooling": json.loads(MEAN) | {"include_prompt": False}}, "leaves out the prefix"),
        ({"pooling": json.loads(MEAN), "modules": [{"type": "models.Dense"}]}, "a Dense module"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(own, configs, reason):
    with pytest.raises(MemoError, match=reason):
        own(**configs)


def test_a_copy_of_a_built_in_model_needs_no_network(machine, hub, real_folders):
    shutil.copytree(real_folders[MULTILINGUAL.name], machine.root / "copy")
    machine("settings", f"search.model={machine.root}/copy")
    assert "not converted yet" in machine.json("search", "cat")["meaning"]
    machine("index")
    assert "Miso" in machine("search", "unser Haustier") and not hub.requests
