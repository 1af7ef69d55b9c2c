"""Finds a model's files, in a folder or on Hugging Face, and tells from them how to run it."""

import hashlib
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.retrieval.embedding.profiles import BUILT_IN, ENGLISH, BuiltIn, Profile, is_folder

os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
os.environ["HF_HUB_VERBOSITY"] = "error"

_EXPORTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")


class ModelFiles(NamedTuple):
    profile: Profile
    graph: str
    tokenizer: str
    original: str | None = None  # the folder that those two were converted from


def model_files(name: str, download: bool) -> ModelFiles:
    """Nothing is asked of the network if all is there, or without `download`."""
    if name in BUILT_IN:
        return _built_in(BUILT_IN[name], download)
    if not is_folder(name):
        with suppress(MemoError):
            return _own(name, download=False)
        if not download:
            raise MemoError(f"the model {name} is not downloaded yet")
        return _own(name, download=True)
    folder = os.path.expanduser(name)
    for model in BUILT_IN.values():
        if all(_sha256(f"{folder}/{file}") == pinned for file, pinned in model.sha256.items()):
            return _runnable(model, folder, download)
    return _own(name, download=False)


def _built_in(model: BuiltIn, download: bool) -> ModelFiles:
    # Where the hub's client puts them. Importing it to ask would add a third to the load time.
    folder = f"{paths.models()}/models--{model.name.replace('/', '--')}/snapshots/{model.revision}"
    # A model that is converted was checked before that, and is too large to read for each prompt.
    checks = download or _EXPORTS[0] in model.sha256
    for file, pinned in model.sha256.items():
        path = f"{folder}/{file}"
        if _sha256(path) == pinned if checks else os.path.exists(path):
            continue
        if not download:
            raise MemoError(f"the model {model.name} is not downloaded yet")
        _discard(path)
        if not _from_hub(model.name, file, download, model.revision):
            raise MemoError(f"the model {model.name} cannot be downloaded: it has no {file}")
        if _sha256(path) != pinned:
            _discard(path)
            raise MemoError(
                f"the download of {file} for the model {model.name} has the wrong SHA-256, and "
                "was deleted. Check any mirror or proxy in the search.env settings"
            )
    return _runnable(model, folder, download)


def _runnable(model: BuiltIn, folder: str, may_convert: bool) -> ModelFiles:
    """A built-in model without an ONNX export is converted, once."""
    if _EXPORTS[0] in model.sha256:
        return ModelFiles(model.profile, f"{folder}/{_EXPORTS[0]}", f"{folder}/tokenizer.json")
    stem = f"{paths.models()}/converted-1-{model.revision}"
    files = ModelFiles(model.profile, f"{stem}.onnx", f"{stem}.tokens", folder)
    with suppress(FileNotFoundError), open(f"{stem}.sha256", "rb") as file:
        if file.read() == _digests(files):
            return files
    if not may_convert:
        raise MemoError(f"the model {model.name} is not converted yet, which memo index does")
    os.makedirs(paths.models(), 0o700, exist_ok=True)
    # In a process of its own, which gives back the memory that it takes.
    command = [sys.executable, "-EPm", "optmemd.retrieval.embedding.conversion"]
    command += [folder, str(model.profile.tokens), files.graph, files.tokenizer]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2][:200] or f"status {done.returncode}"
        raise MemoError(f"the model {model.name} cannot be converted: {cause}")
    Disk().publish(f"{stem}.sha256", [_digests(files)])
    return files


def _own(name: str, download: bool) -> ModelFiles:
    """A model of the user's, described by the files that Sentence Transformers saves.

    The optional ones come first, so that a download which breaks off leaves nothing that runs.
    """

    def found(file: str) -> str | None:
        if not is_folder(name):
            return _from_hub(name, file, download)
        return path if os.path.isfile(path := f"{os.path.expanduser(name)}/{file}") else None

    def required(*files: str) -> str:
        if path := next(filter(None, map(found, files)), None):
            return path
        raise MemoError(f"the model {name} has no {' or '.join(files)}")

    modules = _json(found("modules.json")) or []
    prompts = (_json(found("config_sentence_transformers.json")) or {}).get("prompts") or {}
    pooling = _pooling(name, _json(found(_POOLING)))
    for kind in (module["type"].rpartition(".")[2] for module in modules):
        if kind not in _KNOWN_MODULES:
            raise MemoError(f"the model {name} has a {kind} module, which optmemd cannot run")
    note_prefix = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
    profile = Profile(
        ENGLISH.profile.weights,
        pooling,
        query_prefix=prompts.get("query") or "",
        note_prefix=note_prefix,
    )
    tokenizer = required("tokenizer.json")
    return ModelFiles(profile, required(*_EXPORTS), tokenizer)


def _pooling(name: str, config: dict[str, Any] | None) -> Literal["mean", "cls"]:
    if config is None:
        raise MemoError(
            f"the model {name} has no {_POOLING}, so it does not say how to pool its tokens. Put "
            "it in a folder with that file from the model that it was exported from"
        )
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    mode = config.get("pooling_mode") or " and ".join(flags).replace("pooling_mode_", "")
    if not config.get("include_prompt", True) and mode in ("mean", "mean_tokens"):
        mode = "a mean that leaves out the prefix"
    if mode in ("mean", "mean_tokens"):
        return "mean"
    if mode in ("cls", "cls_token"):
        return "cls"
    raise MemoError(f"the model {name} pools by {mode or 'nothing'}; optmemd knows mean and CLS")


def _from_hub(name: str, file: str, download: bool, revision: str | None = None) -> str | None:
    """The file's path. None if the hub says that there is none; without `download`, the cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    if not download:
        cached = try_to_load_from_cache(name, file, paths.models(), revision)
        return cached if isinstance(cached, str) else None
    os.makedirs(paths.models(), 0o700, exist_ok=True)
    try:
        return hf_hub_download(name, file, revision=revision, cache_dir=paths.models())
    except LocalEntryNotFoundError as error:  # what an outage or a rate limit is wrapped in
        failure = error.__cause__ or error
    except EntryNotFoundError:
        return None
    except Exception as error:  # the libraries have no common base class
        failure = error
    raise MemoError(f"the model {name} cannot be downloaded: {_cause(failure)}")


def _cause(error: BaseException) -> str:
    """Without the address, since a mirror's may hold a password."""
    if (response := getattr(error, "response", None)) is not None:
        from http.client import responses  # with ssl, which only a download needs

        code = response.status_code
        return f"the hub answered {code} {responses.get(code, '')}".strip()
    return re.sub(r"\w+://\S+", "the hub", str(error).partition("\n")[0])[:200] or repr(error)


def _discard(path: str) -> None:
    """Deletes a file of the hub's cache, and the blob that it links to."""
    for each in {os.path.realpath(path), path}:
        with suppress(FileNotFoundError):
            os.remove(each)


def _digests(files: ModelFiles) -> bytes:
    return f"{_sha256(files.graph)} {_sha256(files.tokenizer)}".encode()


def _sha256(path: str) -> str | None:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _json(path: str | None) -> Any:
    if path is None:
        return None
    with open(path, "rb") as file:
        return json.load(file)
