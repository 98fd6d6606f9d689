import contextlib
import threading
import time

import pytest

from scorpan.core.errors import CancelledError, ScorpanError
from scorpan.core.jobs.checkpoints import checked, checkpoint
from scorpan.core.jobs.job import Feedback, Job


class Recorder(Feedback):
    def __init__(self, cancel_at=2.0):
        self.fractions, self.cancel_at = [], cancel_at

    def progress(self, fraction):
        self.fractions.append(fraction)

    def cancelled(self):
        return bool(self.fractions) and self.fractions[-1] >= self.cancel_at


def test_results_keep_their_order_whichever_task_ends_first():
    def task(item):
        time.sleep(0.02 if item % 3 == 0 else 0)
        return item**2

    assert list(Job(threads=4).map(task, range(12))) == [item**2 for item in range(12)]


def test_only_a_few_tasks_run_ahead_of_the_reader():
    started = []
    results = Job(threads=2).map(started.append, range(1000))
    next(results)
    time.sleep(0.1)
    assert len(started) <= 5
    results.close()


def test_nested_maps_stay_within_the_thread_limit():
    job, threads = Job(threads=2), set()

    def outer(_):
        return list(job.map(lambda _: threads.add(threading.get_ident()), range(5)))

    list(job.map(outer, range(8)))
    assert len(threads) <= 2


def test_blas_has_one_thread_inside_tasks():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    pools = Job(threads=2).map(lambda _: threadpoolctl.threadpool_info(), range(2))
    assert {
        pool["num_threads"] for found in pools for pool in found if pool["user_api"] == "blas"
    } <= {1}


def test_progress_of_parts_rises_to_one():
    recorder = Recorder()
    for part in Job(recorder).split(1, 3):
        list(part.map(abs, range(2)))
    assert recorder.fractions == [0.125, 0.25, 0.625, 1.0]


def test_progress_moves_during_a_long_task_but_stays_within_its_share():
    recorder, meanwhile = Recorder(), []

    def task(item):
        for _ in range(1000):
            time.sleep(0.01 * (item == 0 and len(recorder.fractions) < 3))
        meanwhile.extend(recorder.fractions * (item == 0))

    list(Job(recorder, threads=2).map(task, range(4)))
    assert 0 < meanwhile[0] < meanwhile[1] < meanwhile[2] < 0.25


def test_progress_moves_while_a_result_is_in_use_but_stays_within_the_next_share():
    recorder = Recorder()
    job = Job(recorder, threads=2)
    results = job.map(abs, range(4))
    next(results)
    time.sleep(0.01)
    job.check()
    assert 0.25 == recorder.fractions[-2] < recorder.fractions[-1] < 0.5
    assert list(results) == [1, 2, 3]


def test_cancel_stops_the_remaining_tasks():
    done = []
    with pytest.raises(CancelledError):
        list(Job(Recorder(cancel_at=0.1), threads=2).map(done.append, range(100)))
    assert len(done) < 20


def cancel_and_loop(recorder, finished):
    """A loop that knows no job, and would run for ten seconds."""
    recorder.fractions.append(recorder.cancel_at)
    for _ in checked(range(1000)):
        time.sleep(0.01)
    finished.append(True)


@pytest.mark.parametrize("tasks", [1, 2], ids=["in line", "on threads"])
@pytest.mark.parametrize("is_nested", [False, True], ids=["own job", "a helper's job"])
def test_a_loop_without_a_job_hears_the_cancel(tasks, is_nested):
    recorder, finished = Recorder(), []
    job = Job(recorder)
    runner = Job() if is_nested else job
    with pytest.raises(CancelledError), job:
        list(runner.map(lambda _: cancel_and_loop(recorder, finished), range(tasks)))
    assert not finished


def test_a_job_inside_a_cancelled_one_stops_too():
    recorder = Recorder()
    with contextlib.suppress(CancelledError), Job(recorder), Job() as inner:
        recorder.fractions.append(recorder.cancel_at)
        inner.check()
        pytest.fail("The inner job went on.")


def test_a_cancel_reaches_neither_another_thread_nor_later_work():
    recorder, finished = Recorder(), []
    other = threading.Thread(target=lambda: finished.append(checkpoint()))

    def work():
        with Job(recorder):
            recorder.fractions.append(recorder.cancel_at)
            other.start()
            other.join()

    with pytest.raises(CancelledError):
        work()
    finished.append(checkpoint())
    assert len(finished) == 2


def test_a_cancel_that_a_handler_reworded_is_still_a_cancel():
    recorder = Recorder()

    def work():
        with Job(recorder):
            try:
                cancel_and_loop(recorder, [])
            except ScorpanError as error:
                raise ScorpanError("The value is not a number.") from error

    with pytest.raises(CancelledError):
        work()


def test_a_cancel_does_not_wait_for_a_long_library_call():
    recorder, released, finished = Recorder(), threading.Event(), []

    def call():
        recorder.fractions.append(recorder.cancel_at)
        finished.append(released.wait(10))

    assert Job(recorder).wait_for(lambda: 7) == 7
    with pytest.raises(CancelledError):
        Job(recorder).wait_for(call)
    assert not finished
    released.set()


def test_outputs_appear_together_when_the_outermost_block_ends(tmp_path):
    with Job() as job:
        with job:
            job.stage(tmp_path / "a.txt").write_text("a")
        assert not (tmp_path / "a.txt").exists()
        job.stage(tmp_path / "new" / "b.txt").write_text("b")
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["a.txt", "b.txt", "new"]


def test_a_failure_keeps_the_older_output_and_leaves_nothing(tmp_path):
    (tmp_path / "a.txt").write_text("old")

    def fail():
        with Job() as job:
            job.stage(tmp_path / "a.txt").write_text("new")
            raise ScorpanError("failed")

    with pytest.raises(ScorpanError):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_overviews_of_a_replaced_raster_go_with_it(tmp_path):
    (tmp_path / "a.tif.ovr").write_text("overviews of the old map")
    with Job() as job:
        job.stage(tmp_path / "a.tif").write_text("new")
    assert [file.name for file in tmp_path.iterdir()] == ["a.tif"]


def test_an_input_is_not_replaced_under_another_name(tmp_path):
    (tmp_path / "dem.tif").write_text("input")
    (tmp_path / "link.tif").symlink_to(tmp_path / "dem.tif")
    with Job() as job:
        job.protect(tmp_path / "dem.tif")
        with pytest.raises(ScorpanError, match="also an input"):
            job.stage(tmp_path / "link.tif")


def test_two_outputs_cannot_share_a_name(tmp_path):
    with Job() as job:
        job.stage(tmp_path / "a.tif").write_text("")
        with pytest.raises(ScorpanError, match="Two outputs"):
            job.stage(tmp_path / "a.tif")


def test_a_long_task_moves_the_bar_while_it_runs():
    recorder = Recorder()
    job = Job(recorder, threads=2)
    parts = job.for_tasks(2)

    def task(index):
        parts[index].advance(0.5)
        for _ in range(500):
            if 0.75 not in recorder.fractions:
                time.sleep(0.01)

    list(job.map(task, range(2)))
    assert recorder.fractions[-2:] == [0.75, 1.0]
