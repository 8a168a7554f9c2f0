"""The shape model on MNIST. Set NEARWISE_SVM=1 to add scikit-learn's RBF SVM, which takes minutes."""

import os

import numpy as np
from sklearn.svm import SVC

from benchmarks.harness import Row, best, mnist
from benchmarks.searchers import faiss_flat
from nearwise import ShapeClassifier


def rows():
    pixels, labels, queries, truth = mnist()
    floats, float_queries = pixels.astype(np.float32), queries.astype(np.float32)
    wrong = {}

    def job(name, answer, **timing):
        return best(lambda: wrong.update({name: np.mean(answer() != truth)}), **timing)

    model = ShapeClassifier().fit(pixels, labels)
    model.predict(queries)  # compiles
    ours = job("nearwise", lambda: ShapeClassifier().fit(pixels, labels).predict(queries), patience=5)
    peers = {
        "FAISS": job("FAISS", lambda: labels[faiss_flat(floats, "euclidean")(float_queries, 1)[1][:, 0]])
    }
    if os.environ.get("NEARWISE_SVM"):
        peers["RBF SVM"] = job(
            "RBF SVM", lambda: SVC(C=10, cache_size=2000).fit(floats, labels).predict(float_queries)
        )
    remark = "wrong: " + ", ".join(f"{name} {share:.2%}" for name, share in wrong.items())
    yield Row("`ShapeClassifier` fit and predict, MNIST", ours, peers, remark)

    def each_digit(answer, digits):
        """The mean over different digits, so that the doubtful ones count."""
        return best(lambda: [answer(digit) for digit in digits[:200, None]], patience=1) / 200

    search = faiss_flat(floats, "euclidean")
    peers = {"FAISS": each_digit(lambda digit: search(digit, 1), float_queries)}
    yield Row("`ShapeClassifier`, one digit", each_digit(model.predict, queries), peers)
