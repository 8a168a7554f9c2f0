from threadpoolctl import threadpool_limits

from nearwise.kernels.blas import libraries, one_blas_thread


def threads():
    return {library["num_threads"] for library in libraries().select(user_api="blas").info()}


def test_overlapping_holders_leave_the_limit_as_they_found_it():
    import numpy  # noqa: F401  (it loads a BLAS)

    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
