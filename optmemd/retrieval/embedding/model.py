"""A sentence-embedding model, run on the CPU by ONNX Runtime. This needs the `semantic` extra."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from optmemd.core.errors import MemoError
from optmemd.retrieval.embedding.files import ModelFiles, model_files

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Vector = NDArray[np.float32]

_MOST_THREADS = 4  # for a backlog

_loaded: dict[str, "Embedder"] = {}  # one at most
_loading = threading.Lock()
# For work that leaves the interpreter free, while a caller waits.
second_core = ThreadPoolExecutor(1)


class Embedder:
    """Gives vectors of length 1. One text a run: int8 results vary with the batch."""

    start_backlog_thread: Callable[[], None] | None = None

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime

        self.profile = profile = files.profile
        self._begun: dict[str, Future[Vector]] = {}  # one at most
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a backlog has threads of its own
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(files.graph, options, ["CPUExecutionProvider"])
        self._input_names = [given.name for given in self._session.get_inputs()]
        self._inputs_of: Callable[[str], dict[str, NDArray[Any]]]
        if files.original:
            from optmemd.retrieval.embedding.modernbert import Inputs

            self._inputs_of = Inputs(files.original, files.tokenizer, profile.tokens).of
        else:
            self._tokens = _Tokens(files.tokenizer, profile.tokens)
            self._inputs_of = self._tokens.of
        self._centre = np.loadtxt(profile.centre) if profile.centre else 0
        # Of all that decides a note's vector, so that other weights never reuse one.
        ways = (profile.pooling, profile.tokens, profile.note_prefix, profile.scale)
        self.checksum = crc32(repr(ways).encode())
        for path in filter(None, (files.graph, files.tokenizer, profile.centre)):
            with open(path, "rb") as file:
                while chunk := file.read(1 << 20):
                    self.checksum = crc32(chunk, self.checksum)
        self.dimensions = len(self.embed_note("x"))

    def begin(self, text: str, is_query: bool) -> None:
        """Starts on a text that is about to be asked for, and lets the caller go on."""
        text = (self.profile.query_prefix if is_query else self.profile.note_prefix) + text
        if text not in self._begun:
            self._begun = {text: second_core.submit(self._run, self._inputs_of(text))}

    def embed_note(self, text: str) -> Vector:
        return self._pooled(self._token_vectors(self.profile.note_prefix + text))

    def embed_backlog(self, texts: Sequence[str]) -> list[Vector]:
        """Like `embed_note`, on several cores.

        The threads only run the graph. At a low priority, one that ran Python could be put aside
        while it has the interpreter's lock.
        """
        inputs = [self._inputs_of(self.profile.note_prefix + text) for text in texts]
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(threads, initializer=Embedder.start_backlog_thread) as pool:
            runs = pool.map(self._run, inputs)
        return list(map(self._pooled, runs))

    def embed_query(self, text: str, weight_of: Callable[[str], float]) -> Vector:
        """In a mean, each token counts as much as its word."""
        text = self.profile.query_prefix + text
        vectors = self._token_vectors(text)
        if self.profile.pooling == "mean":
            weights = self._tokens.weights(text, weight_of) + [weight_of("")] * len(vectors)
            vectors = vectors * np.array(weights[: len(vectors)])[:, None]
        return self._pooled(vectors)

    def knows(self, word: str) -> bool:
        """Whether the word is one token. Only for a model that came as an ONNX export."""
        return self._tokens.tokenizer.token_to_id(word) is not None

    def vocabulary(self) -> list[str]:
        """All that it `knows`."""
        return list(self._tokens.tokenizer.get_vocab())

    def _token_vectors(self, text: str) -> Vector:
        begun = self._begun.pop(text, None)
        return begun.result() if begun else self._run(self._inputs_of(text))

    def _run(self, given: dict[str, NDArray[Any]]) -> Vector:
        outputs = self._session.run(None, {name: given[name] for name in self._input_names})
        return np.asarray(outputs[0][0])

    def _pooled(self, tokens: Vector) -> Vector:
        vector = tokens[0] if self.profile.pooling == "cls" else tokens.mean(0)
        vector = vector / np.linalg.norm(vector) - self._centre
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)


class _Tokens:
    """Makes the inputs of an ONNX export."""

    def __init__(self, path: str, most: int) -> None:
        from tokenizers import Tokenizer

        self.tokenizer, self._most = Tokenizer.from_file(path).compile(), most

    def of(self, text: str) -> dict[str, NDArray[Any]]:
        ids = np.array([self.tokenizer.encode(text, padding=None).ids[: self._most]], np.int64)
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}

    def weights(self, text: str, weight_of: Callable[[str], float]) -> list[float]:
        """That of each token's word. The first token and punctuation count as the empty word."""
        weights = [weight_of("")]
        for word in text.split()[: self._most]:
            own = self.tokenizer.encode(f" {word}", add_special_tokens=False, padding=None).ids
            is_text = [any(map(str.isalnum, self.tokenizer.decode([token]))) for token in own]
            # Or a typo or an identifier, being cut into many tokens, would drown the other words.
            weights += [weight_of(word if each else "") / len(own) ** 0.5 for each in is_text]
        return weights


def load(name: str, download: bool) -> Embedder:
    """Keeps the model for the next call. Another one is unloaded first."""
    with _loading, _explaining_failure(name):
        if name not in _loaded:
            files = model_files(name, download)
            _loaded.clear()
            _loaded[name] = Embedder(files)
            with suppress(AttributeError):  # only glibc has it, and keeps what the loading freed
                ctypes.CDLL(None).malloc_trim(0)
        return _loaded[name]


def fetch(name: str) -> None:
    """Downloads and checks the model's files, without loading them."""
    with _explaining_failure(name):
        model_files(name, download=True)


@contextmanager
def _explaining_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoError, ImportError):
        raise
    except Exception as error:  # the libraries have no common base class
        cause = str(error).strip().partition("\n")[0][:200]
        raise MemoError(f"the model {name} cannot be loaded: {cause}") from None
