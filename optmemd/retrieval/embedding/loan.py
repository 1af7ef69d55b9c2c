"""Both ends of using a model that another process has loaded, so that one copy serves them all."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from optmemd.core.errors import MemoError
from optmemd.retrieval.embedding import model
from optmemd.retrieval.embedding.model import Embedder, Vector
from optmemd.retrieval.embedding.profiles import Profile

Message = dict[str, Any]

_fetched: set[str] = set()  # the models that the owner could load when it was last asked
_vocabularies: dict[int, frozenset[str]] = {}  # by the model's checksum


class Borrowed(Embedder):
    """Gives the same vectors as the model that it stands for."""

    def __init__(self, name: str, ask_owner: Callable[[Message], Message]) -> None:
        self._name, self._ask_owner, self.checksum = name, ask_owner, 0
        facts = self._ask("describe")
        self.profile = Profile(*facts["profile"])
        self.checksum, self.dimensions = facts["checksum"], facts["dimensions"]

    def begin(self, text: str, is_query: bool) -> None:
        self._ask("begin", text=text, is_query=is_query)

    def embed_note(self, text: str) -> Vector:
        return self._vectors("note", text=text)[0]

    def embed_backlog(self, texts: Sequence[str]) -> list[Vector]:
        return self._vectors("backlog", texts=texts)

    def embed_query(self, text: str, weight_of: Callable[[str], float]) -> Vector:
        words = ["", *(self.profile.query_prefix + text).split()[: self.profile.tokens]]
        return self._vectors("query", text=text, weights={w: weight_of(w) for w in words})[0]

    def knows(self, word: str) -> bool:
        if self.checksum not in _vocabularies:
            _vocabularies[self.checksum] = frozenset(self._ask("vocabulary")["words"])
        return word in _vocabularies[self.checksum]

    def _vectors(self, op: str, **fields: object) -> list[Vector]:
        return [np.frombuffer(each, np.float32) for each in self._ask(op, **fields)["vectors"]]

    def _ask(self, op: str, **fields: object) -> Message:
        reply = self._ask_owner(
            {"op": op, "model": self._name, "checksum": self.checksum, **fields}
        )
        if "problem" in reply:
            raise MemoError(reply["problem"])
        return reply


def borrow(name: str, download: bool, ask_owner: Callable[[Message], Message]) -> Borrowed:
    """The borrower downloads, since the owner must stay free for hooks."""
    if download and name not in _fetched:
        model.fetch(name)
    _fetched.discard(name)
    borrowed = Borrowed(name, ask_owner)
    _fetched.add(name)
    return borrowed


def lend(message: Message) -> Message:
    """The owner's answer to what a `Borrowed` asks."""
    try:
        embedder = model.load(message["model"], download=False)
        if message["op"] == "describe":
            facts = {"checksum": embedder.checksum, "dimensions": embedder.dimensions}
            return facts | {"profile": list(embedder.profile)}
        if message["checksum"] != embedder.checksum:
            raise MemoError("the model's files have changed meanwhile")
        match message["op"]:
            case "vocabulary":
                return {"words": embedder.vocabulary()}
            case "begin":
                embedder.begin(message["text"], message["is_query"])
                return {}
            case "query":
                vectors = [embedder.embed_query(message["text"], message["weights"].__getitem__)]
            case "note":
                vectors = [embedder.embed_note(message["text"])]
            case _:
                vectors = embedder.embed_backlog(message["texts"])
        return {"vectors": [vector.tobytes() for vector in vectors]}
    except MemoError as error:
        return {"problem": str(error)}
    except ImportError as error:
        return {"problem": f"a library cannot be loaded: {error}"}
    except Exception as error:  # its text could hold a note
        return {"problem": f"the model has failed with {type(error).__name__}"}
