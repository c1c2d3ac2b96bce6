from types import SimpleNamespace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.task import progress


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    return clock


@pytest.fixture
def lines(monkeypatch, tmp_path):
    file = tmp_path / "progress"
    file.touch()
    monkeypatch.setenv(progress.PROGRESS_FILE_VARIABLE, str(file))
    return lambda: file.read_text().splitlines()


@pytest.mark.parametrize(("steps", "marks"), [(20, []), (2_000, range(10, 100, 10)), (20_000, range(10, 100, 10))])
def test_more_work_is_not_more_to_read(clock, lines, steps, marks):
    advance = progress.Progress().meter("importing", steps)
    for _ in range(steps):
        clock.now += 0.02
        advance()
    assert lines() == [f"importing: {mark}%" for mark in marks]


def test_a_wait_is_told_once_and_so_is_the_next(clock, lines):
    waiting = progress.Progress()
    for message in ["the hold"] * 100 + ["the count"] * 100:
        clock.now += 1
        waiting.tick(message)
    assert lines() == ["the hold", "the count"]
