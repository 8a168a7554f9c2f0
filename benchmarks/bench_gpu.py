"""The search on a GPU beside PyTorch's `cdist` and `topk`, from arrays in main memory to arrays there."""

from functools import partial

import numpy as np

import nearwise
from benchmarks.harness import Row, best, duration, mnist
from nearwise.runtime import device

CHUNKS = (2**28, 2**30)  # distances that the peer holds at once; fewer were slower


def torch_search(rows, queries, k, chunk):
    import torch

    from nearwise.search.gpu import upload  # the peer gets our transfer, the quickest that we found

    rows, queries = upload(rows).float(), upload(queries).float()
    found = [torch.cdist(part, rows).topk(k, largest=False) for part in queries.split(chunk // len(rows))]
    return [torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True)]


def race(job, rows, queries, k=10):
    import torch

    def ours(where):
        return nearwise.NearestNeighbors(device=where).fit(rows).kneighbors(queries, k)

    exact = ours("cuda")  # compiles
    np.testing.assert_array_equal(exact, ours("cpu"))
    peers, wrong = {}, []
    for name, precision in [("PyTorch", "highest"), ("with TF32", "high")]:
        torch.set_float32_matmul_precision(precision)
        searches = [partial(torch_search, rows, queries, k, chunk) for chunk in CHUNKS]
        wrong.append(f"{(searches[0]()[1] != exact[1]).any(axis=1).mean():.1%}")
        peers[name] = min(best(search, runs=20, patience=0.5) for search in searches)
    on_cpu = duration(best(partial(ours, "cpu"), runs=3))
    remark = f"{' and '.join(wrong)} of their lists are not the exact one; without the GPU {on_cpu}"
    return Row(job, best(partial(ours, "cuda"), runs=40, patience=1.0), peers, remark)


def rows():
    try:
        with device.using("cuda"):
            pass
    except nearwise.InputError as error:
        yield f"| The GPU search was not timed | | | | {error} |"
        return
    train, _, test, _ = mnist()
    yield race("MNIST, 60,000 x 10,000 x 784", train, test)
    yield race("MNIST, k = 100", train, test, 100)
    yield race("MNIST as float32 from 0 to 1", train / np.float32(255), test / np.float32(255))
    random = np.random.default_rng(0)
    for count, queries, columns in [
        (100_000, 5000, 300),
        (100_000, 5000, 768),
        (100_000, 100_000, 384),
        (1_000_000, 10_000, 128),
    ]:
        noise = random.standard_normal((count + queries, columns), np.float32)
        yield race(f"Gaussian float32, {count:,} x {queries:,} x {columns}", noise[queries:], noise[:queries])
