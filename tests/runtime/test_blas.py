from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  (it loads a BLAS)
from threadpoolctl import ThreadpoolController, threadpool_limits

from nearwise.runtime.blas import one_blas_thread


def threads():
    return [library["num_threads"] for library in ThreadpoolController().select(user_api="blas").info()]


def test_threads_that_overlap_leave_the_limit_as_they_found_it():
    before, first, second = threads(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        second.__enter__()
        assert set(threads()) == {1}
        other.submit(first.__exit__, None, None, None).result()
        second.__exit__(None, None, None)
        assert threads() == before
        with threadpool_limits(2):  # the other thread still lives, and has let go
            assert 2 in threads()
