import os
import threading
import time

import pytest

from nearwise.runtime import pool

several = pytest.mark.skipif(pool.thread_count() < 2, reason="There is one core.")


def test_results_come_in_the_order_of_the_jobs():
    assert pool.run(lambda job: time.sleep(0.002 * (job % 3)) or job * job, range(20)) == [
        i * i for i in range(20)
    ]


@several
def test_jobs_run_at_once_and_a_nested_run_stays_on_its_thread():
    both = threading.Barrier(2, timeout=20)

    def job(_):
        both.wait()
        return set(pool.run(lambda _: threading.get_ident(), range(4)))

    first, second = pool.run(job, range(2))
    assert len(first) == len(second) == 1
    assert first != second


@several
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_ends_the_other_jobs_at_their_next_checkpoint(error, on_caller):
    both, caller, outlived = threading.Barrier(2, timeout=20), threading.get_ident(), []

    def job(_):
        both.wait()
        if (threading.get_ident() == caller) == on_caller:
            raise error
        for _ in range(2000):
            time.sleep(0.01)
            pool.checkpoint()
        outlived.append(True)

    with pytest.raises(error):
        pool.run(job, range(2))
    assert not outlived


def test_the_limit_comes_from_the_caller_then_from_a_parent_pool(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert pool.thread_count() == 3
    with pool.threads(5):
        assert pool.thread_count() == 5
    with pool.threads(99):
        assert pool.thread_count() == 8
