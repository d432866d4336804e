import threading
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from lazygraph.support.blas import serial_blas


def threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_the_limit_is_lifted_by_whichever_thread_ends_last():
    before, entered, release = threads(), threading.Event(), threading.Event()

    def later():
        with serial_blas():
            entered.set()
            release.wait(30)
            return threads()

    with ThreadPoolExecutor(1) as pool:
        with serial_blas():
            inside = pool.submit(later)
            entered.wait(30)
        release.set()
        assert set(inside.result()) == {1}
        assert threads() == before
