"""Mem0's side of the `mem0` benchmark: `python -I mem0_peer.py MODEL STORE`, in Mem0's own venv.

Each line on stdin is a call and its text, in JSON. Each answer has the call's milliseconds, and
the texts that it gave. It was written against mem0ai 2.2.1.
"""

import json
import sys
import time
from importlib.metadata import version

import numpy as np
import onnxruntime
from mem0 import Memory
from mem0.embeddings.base import EmbeddingBase
from mem0.utils.factory import EmbedderFactory, LlmFactory
from tokenizers import Tokenizer

USER = {"user_id": "ada"}


class MiniLM(EmbeddingBase):
    """Runs optmemd's files on one thread, as optmemd does, so that Mem0 needs no torch."""

    def __init__(self, config):
        super().__init__(config)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = f"{config.model}/onnx/model_quantized.onnx"
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(f"{config.model}/tokenizer.json").compile()

    def embed(self, text, memory_action=None):
        ids = np.array([self._tokenizer.encode(text, padding=None).ids[:128]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = self._session.run(None, inputs)[0][0].mean(0)
        return (vector / np.linalg.norm(vector)).tolist()


class NoLlm:
    """Mem0 builds an LLM's client even if it never infers. This spares it that memory."""

    def __init__(self, config):
        pass


def main(model, store):
    # Mem0's configuration accepts only the providers' names that it knows.
    EmbedderFactory.provider_to_class["fastembed"] = "__main__.MiniLM"
    LlmFactory.register_provider("openai", "__main__.NoLlm")
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": model}},
            "vector_store": {"config": {"path": f"{store}/qdrant", "embedding_model_dims": 384}},
            "history_db_path": f"{store}/history.db",
        }
    )
    calls = {
        "add": lambda text: memory.add(text, infer=False, **USER),
        "search": lambda text: memory.search(text, top_k=10, filters=USER),
    }
    print(json.dumps(version("mem0ai")), flush=True)
    for call, text in map(json.loads, sys.stdin):
        started = time.perf_counter()
        results = calls[call](text)["results"]
        ms = (time.perf_counter() - started) * 1000
        print(json.dumps([ms, [each["memory"] for each in results]]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
