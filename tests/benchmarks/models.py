"""The built-in models side by side: what each costs, and what its plain cosine finds."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from optmemd.retrieval.embedding.profiles import BUILT_IN, MULTILINGUAL
from tests.support.machine import DATA, model_hub_variables

BEST = 5


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def measure(name, folders):
    """Times are the processor's, so that other work on the machine matters less."""
    import numpy as np

    from optmemd.retrieval.embedding.model import load

    embedder = load(name, download=False)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10  # as Linux counts it
    print(f"{name}: loaded after {time.process_time():.2f} s, {megabytes} MB resident at most")
    for folder in folders:
        notes = records(folder / "notes.jsonl")
        prompts = [prompt for prompt in records(folder / "prompts.jsonl") if prompt["gold"]]
        start = time.process_time()
        vectors = np.array([embedder.embed_note(note["text"]) for note in notes])
        middle = time.process_time()
        asked = [embedder.embed_query(prompt["prompt"], lambda word: 1) for prompt in prompts]
        each = (time.process_time() - middle) / len(prompts) * 1000
        print(f"  {folder.name}: {len(notes) / (middle - start):.0f} notes/s, {each:.0f} ms/prompt")
        found = defaultdict(list)
        for prompt, vector in zip(prompts, asked, strict=True):
            ranked = (notes[at] for at in np.argsort(-vectors @ vector))
            best = [n["id"] for n in ranked if n["project"] in (None, prompt["project"])][:BEST]
            for group in ("all", "foreign" if prompt["kind"] == "foreign" else prompt["project"]):
                found[group].append(np.isin(prompt["gold"], best).mean())
        shares = (f"{group} {np.mean(own):.2f} ({len(own)})" for group, own in found.items())
        print(f"    needed notes among the best {BEST}: {', '.join(shares)}")


def write_centre(folders):
    """The mean of the multilingual model's vectors, as published, for the notes and prompts."""
    import numpy as np

    from optmemd.retrieval.embedding.model import Embedder, model_files

    files = model_files(MULTILINGUAL.name, download=True)
    embedder = Embedder(files._replace(profile=files.profile._replace(centre=None)))
    texts = [note["text"] for each in folders for note in records(each / "notes.jsonl")]
    texts += [prompt["prompt"] for each in folders for prompt in records(each / "prompts.jsonl")]
    centre = np.mean([embedder.embed_note(text) for text in texts], axis=0)
    np.savetxt(files.profile.centre, [centre], "%.4f")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[DATA / "workdays"])
    parser.add_argument("--centre", action="store_true", help="write granite-centre.txt instead")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure, options.folders)
    with tempfile.TemporaryDirectory() as home:
        if options.centre:
            with patch.dict(os.environ, HOME=home):
                return write_centre(options.folders)
        env = model_hub_variables() | {"HOME": home, "OPENBLAS_NUM_THREADS": "1"}
        for name in BUILT_IN:
            download = f"import optmemd.retrieval.embedding.model as m; m.load({name!r}, True)"
            subprocess.run([sys.executable, "-c", download], env=env, check=True)
            again = [sys.executable, "-m", __spec__.name, "--measure", name, *options.folders]
            subprocess.run(again, env=env, check=True)
    return None


if __name__ == "__main__":
    main()
