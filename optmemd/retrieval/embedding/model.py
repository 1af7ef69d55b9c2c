"""A sentence-embedding model in ONNX form, run on the CPU. This needs the `semantic` extra."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from optmemd.core.errors import MemoError
from optmemd.machine import paths

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
os.environ["HF_HUB_VERBOSITY"] = "error"

_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

Vector = NDArray[np.float32]


class Profile(NamedTuple):
    """How a model wants to be run."""

    weights: str  # the part of weights.json that was fitted to its cosines
    pooling: Literal["mean", "cls"] = "mean"
    tokens: int = 128
    query_prefix: str = ""
    note_prefix: str = ""


DEFAULT_PROFILE = Profile("minilm")  # also for a model that is not listed
PROFILES = {"Xenova/all-MiniLM-L6-v2": DEFAULT_PROFILE}


class Embedder:
    """Gives vectors of length 1. One text at a time: int8 results vary with the batch."""

    def __init__(self, name: str, download: bool) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.profile = profile = PROFILES.get(name, DEFAULT_PROFILE)
        files = _file(name, _FILES, download), _file(name, ("tokenizer.json",), download)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a background job must leave the other cores alone
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(files[0], options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(files[1]).compile()
        self._inputs = [given.name for given in self._session.get_inputs()]
        # Of all that decides a note's vector, so that other weights never reuse one.
        self.checksum = crc32(f"{profile.pooling} {profile.tokens} {profile.note_prefix}".encode())
        for path in files:
            with open(path, "rb") as file:
                while chunk := file.read(1 << 20):
                    self.checksum = crc32(chunk, self.checksum)
        self.dimensions = len(self.embed_note("x"))

    def embed_note(self, text: str) -> Vector:
        return self._pooled(self._token_vectors(self.profile.note_prefix + text))

    def embed_query(self, text: str, weight_of: Callable[[str], float]) -> Vector:
        """Each token counts as much as its word. Punctuation counts as the empty word."""
        text = self.profile.query_prefix + text
        tokens, weights = self._token_vectors(text), [weight_of("")]
        for word in text.split()[: self.profile.tokens]:
            own = self._tokenizer.encode(f" {word}", add_special_tokens=False, padding=None).ids
            is_text = [any(map(str.isalnum, self._tokenizer.decode([token]))) for token in own]
            weights += [weight_of(word if each else "") for each in is_text]
        weights += [weight_of("")] * len(tokens)
        return self._pooled(tokens * np.array(weights[: len(tokens)])[:, None])

    def _token_vectors(self, text: str) -> Vector:
        tokens = self._tokenizer.encode(text, padding=None).ids[: self.profile.tokens]
        ids = np.array([tokens], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        outputs = self._session.run(None, {name: given[name] for name in self._inputs})
        return np.asarray(outputs[0][0])

    def _pooled(self, tokens: Vector) -> Vector:
        vector = tokens[0] if self.profile.pooling == "cls" else tokens.mean(0)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)


@lru_cache(maxsize=1)
def load(name: str, download: bool) -> Embedder:
    try:
        return Embedder(name, download)
    except (MemoError, ImportError):
        raise
    except Exception as error:  # the libraries have no common base class
        cause = str(error).strip().partition("\n")[0][:200]
        raise MemoError(f"the model {name} cannot be loaded: {cause}") from None


def _file(model: str, names: tuple[str, ...], download: bool) -> str:
    """The first of `names` in the model's folder, or in its Hugging Face repository."""
    if model.startswith(("/", "~")):
        for name in names:
            if os.path.isfile(path := f"{os.path.expanduser(model)}/{name}"):
                return path
        raise MemoError(f"the folder {model} has no {' or '.join(names)}")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    folder = f"{paths.cache()}/models"
    if download:
        os.makedirs(folder, 0o700, exist_ok=True)
    for local_only in (True, False) if download else (True,):
        for name in names:
            try:
                return hf_hub_download(model, name, cache_dir=folder, local_files_only=local_only)
            except EntryNotFoundError:
                continue
    why = "cannot be downloaded, or has no ONNX export" if download else "is not downloaded yet"
    raise MemoError(f"the model {model} {why}")
