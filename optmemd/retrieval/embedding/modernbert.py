"""The part of a ModernBERT model that comes before the graph that `conversion` makes."""

import json
import os
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice
from math import prod

import msgpack
import numpy as np
import regex
from numpy.typing import NDArray

_TABLE = "embeddings.tok_embeddings.weight"
_LONGEST_WORD = 1024  # bytes; merging takes quadratic time


class Safetensors:
    """Reads bfloat16 tensors, or single rows of one. The library of that name has no bfloat16."""

    def __init__(self, path: str) -> None:
        self._fd = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._fd)
        length = int.from_bytes(os.pread(self._fd, 8, 0), "little")
        self._header, self._start = json.loads(os.pread(self._fd, length, 8)), 8 + length

    def tensor(self, name: str) -> NDArray[np.float32]:
        return self.rows(name, range(self._header[name]["shape"][0]))

    def rows(self, name: str, numbers: Iterable[int]) -> NDArray[np.float32]:
        shape = self._header[name]["shape"][1:]
        start, size = self._start + self._header[name]["data_offsets"][0], 2 * prod(shape)
        data = b"".join(os.pread(self._fd, size, start + n * size) for n in numbers)
        halves = np.frombuffer(data, "<u2").reshape(-1, *shape)
        return (halves.astype(np.uint32) << 16).view(np.float32)


class BytePairs:
    """A byte-level BPE tokenizer whose ids are in order of merging.

    The `tokenizers` library gives the same tokens, but takes 280 MB for 180,000 of them.
    """

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            pattern, tokens = msgpack.unpack(file)
        self._words = regex.compile(pattern)
        self._ids = {token: number for number, token in enumerate(tokens)}

    def encode(self, text: str) -> Iterator[int]:
        for word in self._words.finditer(text):
            yield from self._merged(word[0].encode(errors="replace")[:_LONGEST_WORD])

    def _merged(self, word: bytes) -> list[int]:
        if word in self._ids:
            return [self._ids[word]]
        parts = [part for byte in word if (part := bytes([byte])) in self._ids]
        never = len(self._ids)

        def rank(at: int) -> int:
            return self._ids.get(parts[at] + parts[at + 1], never) if at + 1 < len(parts) else never

        ranks = [rank(at) for at in range(len(parts))]
        while (best := min(ranks, default=never)) < never:
            at = ranks.index(best)
            parts[at] += parts.pop(at + 1)
            del ranks[at + 1]
            for changed in range(max(at - 1, 0), at + 1):
                ranks[changed] = rank(changed)
        return [self._ids[part] for part in parts]


class Inputs:
    """Makes the graph's inputs. The table of tokens is most of the model, and stays on disk."""

    def __init__(self, folder: str, vocabulary: str, most_tokens: int) -> None:
        with open(f"{folder}/config.json") as file:
            self._config = json.load(file)
        self._weights = Safetensors(f"{folder}/model.safetensors")
        self._tokenizer, self._most_tokens = BytePairs(vocabulary), most_tokens

    def tokens(self, text: str) -> list[int]:
        own = islice(self._tokenizer.encode(text), self._most_tokens - 2)
        return [self._config["cls_token_id"], *own, self._config["sep_token_id"]]

    def of(self, text: str) -> dict[str, NDArray[np.float32]]:
        tokens = self.tokens(text)
        places = np.arange(len(tokens))
        is_near = abs(places - places[:, None]) <= self._config["local_attention"] // 2
        window = np.where(is_near, 0, -1e9).astype(np.float32)
        return {"rows": self._weights.rows(_TABLE, tokens)[None], "window": window[None, None]}
