"""How a model wants to be run, and the two models that are built in."""

import os
from collections.abc import Mapping
from typing import Literal, NamedTuple


class Profile(NamedTuple):
    weights: str  # the part of weights.json that was fitted to its cosines
    pooling: Literal["mean", "cls"] = "mean"
    tokens: int = 128
    query_prefix: str = ""
    note_prefix: str = ""
    centre: str | None = None  # a file with the part that all its vectors share, to be taken out
    scale: int = 127  # of stored vectors. Twice that fits if no component comes near a half


class BuiltIn(NamedTuple):
    name: str  # of its Hugging Face repository
    revision: str
    megabytes: int
    profile: Profile
    sha256: Mapping[str, str]  # by file


ENGLISH = BuiltIn(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    24,
    Profile("minilm", scale=254),
    {
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        "onnx/model_quantized.onnx": (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
        ),
    },
)
MULTILINGUAL = BuiltIn(
    "ibm-granite/granite-embedding-97m-multilingual-r2",
    "d0638e6c9b1f30388df3fd3187951b547c422883",
    220,
    # As published, any two of its vectors have a cosine of about 0.74.
    Profile("granite", "cls", centre=f"{os.path.dirname(__file__)}/granite-centre.txt", scale=254),
    {
        "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
        "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
        "model.safetensors": "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
    },
)
BUILT_IN = {model.name: model for model in (ENGLISH, MULTILINGUAL)}


def is_folder(name: str) -> bool:
    """Whether a value of `search.model` is a folder, and not a repository."""
    return name.startswith(("/", "~"))
