"""A sentence-embedding model in ONNX form, run on the CPU."""

import os
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from optmemd.core.errors import MemoError
from optmemd.machine import paths

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
os.environ["HF_HUB_VERBOSITY"] = "error"

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 128


class Embedder:
    def __init__(self, name: str, download: bool) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        weights = _file(name, _WEIGHTS, download)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a background job must leave the other cores alone
        options.log_severity_level = 4
        self._tokenizer = Tokenizer.from_file(_file(name, ("tokenizer.json",), download)).compile()
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.dimensions = len(self.embed("x"))

    def embed(self, text: str) -> NDArray[np.float32]:
        """Mean-pooled and of length 1. One text at a time: int8 results vary with the batch."""
        return _of_length_one(self._token_vectors(self._ids(text)).mean(0))

    def embed_weighted(self, text: str, weight_of: Callable[[str], float]) -> NDArray[np.float32]:
        """Each token counts as much as its word. Punctuation counts as the empty word."""
        ids, weights = self._ids(text), [weight_of("")]
        for word in text.split()[:_MOST_TOKENS]:
            own = self._tokenizer.encode(f" {word}", add_special_tokens=False, padding=None).ids
            is_text = [any(map(str.isalnum, self._tokenizer.decode([token]))) for token in own]
            weights += [weight_of(word if each else "") for each in is_text]
        weights += [weight_of("")] * len(ids)
        return _of_length_one(np.array(weights[: len(ids)]) @ self._token_vectors(ids))

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None).ids[:_MOST_TOKENS])

    def _token_vectors(self, tokens: list[int]) -> NDArray[np.float32]:
        ids = np.array([tokens], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return np.asarray(
            self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        )


def _of_length_one(vector: NDArray[np.float32]) -> NDArray[np.float32]:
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
