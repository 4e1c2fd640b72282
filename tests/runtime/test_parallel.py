import threading

import pytest

from textsvm.runtime.parallel import checkpoint, threaded


def test_results_keep_their_order(monkeypatch):
    monkeypatch.setenv("TEXTSVM_THREADS", "4")
    assert list(threaded(abs, range(0, -100, -1))) == list(range(100))


def test_a_failure_stops_the_other_tasks(monkeypatch):
    monkeypatch.setenv("TEXTSVM_THREADS", "2")
    started = threading.Event()

    def task(item):
        if item == 0:
            started.wait()
            raise KeyError(item)
        while True:
            started.set()
            checkpoint()

    with pytest.raises(KeyError):
        list(threaded(task, range(5)))
