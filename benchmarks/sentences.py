"""Real sentence embeddings: all-MiniLM-L6-v2 over the docstrings that NumPy, SciPy and scikit-learn ship."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import platformdirs

MODEL = "Xenova/all-MiniLM-L6-v2"
PACKAGES = ("numpy", "scipy", "sklearn")
SENTENCE = re.compile(r"[A-Z][a-z]*(?: [\w'(),-]+){3,24}\.")


def sentences():
    found = set()
    for package in PACKAGES:
        for path in Path(find_spec(package).origin).parent.rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    found.update(SENTENCE.findall(" ".join(node.value.split())))
    return sorted(found)


def embedded(texts):
    """Unit vectors: the mean of each text's token vectors, as the model was trained to be used."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [list(encoding.ids) for encoding in map(tokenizer.compile().encode, texts)]
    lengths, vectors = np.array([len(ids) for ids in tokens]), np.empty((len(texts), 384), np.float32)
    for length in np.unique(lengths):  # texts of one length need no padding
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, len(alike) // 32 + 1):
            ids = np.array([tokens[text] for text in batch])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def embeddings():
    """Those of some 30,000 sentences, shuffled. They take about a minute, and are then kept on disk."""
    path = platformdirs.user_cache_path("nearwise", ensure_exists=True) / "benchmark-sentences.npy"
    if not path.exists():
        np.save(path, np.random.default_rng(0).permutation(embedded(sentences())))
    return np.load(path)
