"""Converts a ModernBERT model, as it is published, to the files that `modernbert` runs.

It knows one variant: bfloat16 weights, SiLU, no biases, and a byte-level BPE tokenizer.
"""

import json
import sys
from typing import Any

import msgpack
import numpy as np
import onnx
from numpy.typing import NDArray

from optmemd.machine.disk import Disk
from optmemd.retrieval.embedding.modernbert import Safetensors

_OPERATORS = '"" : 17, "com.microsoft" : 1'
# A few tokens have huge activations. Unless each is scaled alone, they leave the others no bits.
_LINEAR = f"""
    <domain: "own", opset_import: [{_OPERATORS}]>
    Linear (given, matrix, scales, zeros) => (result) {{
        sizes = Abs (given)
        largest = ReduceMax <axes = [2]> (sizes)
        scaled = Div (given, largest)
        product = com.microsoft.DynamicQuantizeMatMul (scaled, matrix, scales, zeros)
        result = Mul (product, largest)
    }}
"""


def main() -> None:
    folder, most_tokens, graph_path, vocabulary_path = sys.argv[1:]
    Disk().publish(graph_path, [_graph(folder, int(most_tokens))])
    Disk().publish(vocabulary_path, [_vocabulary(folder)])


def _graph(folder: str, most_tokens: int) -> bytes:
    """An ONNX model of all but the table of tokens, with its matrices in 8 bits."""
    with open(f"{folder}/config.json") as file:
        config = json.load(file)
    width, heads = config["hidden_size"], config["num_attention_heads"]
    constants = _position_constants(config, most_tokens)
    weights = Safetensors(f"{folder}/model.safetensors")

    def norm(name: str, given: str) -> str:
        constants[_plain(name)] = weights.tensor(f"{name}.weight")
        return f"LayerNormalization <epsilon = {config['norm_eps']}> ({given}, {_plain(name)})"

    def linear(name: str, given: str) -> str:
        operands = _quantized(_plain(name), weights.tensor(f"{name}.weight").T)
        constants.update(operands)
        return f"own.Linear ({given}, {', '.join(operands)})"

    layers, steps = config["num_hidden_layers"], [f"x0 = {norm('embeddings.norm', 'rows')}"]
    for n in range(layers):
        reach = "local" if n % config["global_attn_every_n_layers"] else "global"
        rotated = f"com.microsoft.RotaryEmbedding <num_heads = {heads}>"
        positions = f"start, {reach}_cos, {reach}_sin"
        mask = ', "", "", window' if reach == "local" else ""
        steps.append(f"""
            a{n} = {norm(f"layers.{n}.attn_norm", f"x{n}") if n else "Identity (x0)"}
            qkv{n} = {linear(f"layers.{n}.attn.Wqkv", f"a{n}")}
            q{n}, k{n}, v{n} = Split <axis = 2> (qkv{n})
            queries{n} = {rotated} (q{n}, {positions})
            keys{n} = {rotated} (k{n}, {positions})
            mixed{n} = com.microsoft.MultiHeadAttention <num_heads = {heads}>
                (queries{n}, keys{n}, v{n}{mask})
            attended{n} = {linear(f"layers.{n}.attn.Wo", f"mixed{n}")}
            y{n} = Add (x{n}, attended{n})
            b{n} = {norm(f"layers.{n}.mlp_norm", f"y{n}")}
            wide{n} = {linear(f"layers.{n}.mlp.Wi", f"b{n}")}
            inner{n}, gate{n} = Split <axis = 2> (wide{n})
            silu{n} = com.microsoft.QuickGelu <alpha = 1.0> (inner{n})
            gated{n} = Mul (silu{n}, gate{n})
            fed{n} = {linear(f"layers.{n}.mlp.Wo", f"gated{n}")}
            x{n + 1} = Add (y{n}, fed{n})
        """)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: [{_OPERATORS}, "own" : 1]>
        encoder (float[1, T, {width}] rows, float[1, 1, T, T] window)
            => (float[1, T, {width}] vectors)
        {{ {" ".join(steps)} vectors = {norm("final_norm", f"x{layers}")} }}
        {_LINEAR}
    """)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    return bytes(model.SerializeToString())


def _vocabulary(folder: str) -> bytes:
    """The pattern that cuts a text into words, and the bytes of each token in order of id."""
    with open(f"{folder}/tokenizer.json", "rb") as file:
        tokenizer = json.load(file)
    # The file spells a byte as itself where that is printable, and otherwise from U+0100 on.
    unprintable = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    spelling, ids = dict(enumerate(unprintable, 0x100)), tokenizer["model"]["vocab"]
    tokens = [token.translate(spelling).encode("latin-1") for token in sorted(ids, key=ids.get)]
    pattern = tokenizer["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    return bytes(msgpack.packb([pattern, tokens]))


def _position_constants(config: dict[str, Any], most_tokens: int) -> dict[str, NDArray[Any]]:
    """What the rotary position embeddings take."""
    constants: dict[str, NDArray[Any]] = {"start": np.zeros(1, np.int64)}
    width = config["hidden_size"] // config["num_attention_heads"]
    for reach in ("global", "local"):
        speeds = config[f"{reach}_rope_theta"] ** -(np.arange(0, width, 2) / width)
        angles = np.outer(np.arange(most_tokens), speeds)
        constants[f"{reach}_cos"] = np.cos(angles).astype(np.float32)
        constants[f"{reach}_sin"] = np.sin(angles).astype(np.float32)
    return constants


def _quantized(name: str, matrix: NDArray[np.float32]) -> dict[str, NDArray[Any]]:
    """Unsigned, since products of signed weights overflow on x86 processors without VNNI."""
    scales = abs(matrix).max(0) / 127
    return {
        name: (np.round(matrix / scales) + 128).astype(np.uint8),
        f"{name}_scales": scales,
        f"{name}_zeros": np.full(len(scales), 128, np.uint8),
    }


def _plain(name: str) -> str:
    return name.replace(".", "_")


if __name__ == "__main__":
    main()
