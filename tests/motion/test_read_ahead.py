import threading

import pytest

from metric_impl.errors import Failed
from metric_impl.inputs.read_ahead import FRAMES_AHEAD, map_frames, read_ahead


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_frames_keep_their_order_and_a_failure_its_place(device):
    def cut_short():
        yield from range(40)
        raise Failed("truncated_video", "Cut short.")

    assert list(read_ahead(range(40), device)) == list(range(40))
    seen = []
    with pytest.raises(Failed, match="Cut short"):
        seen.extend(read_ahead(cut_short(), device))
    assert seen == list(range(40))


@pytest.mark.parametrize(("device", "read"), [("cpu", 3), ("cuda:0", FRAMES_AHEAD)])
def test_mapping_keeps_the_order_and_reads_a_bounded_way_on_the_callers_thread(device, read):
    readers = []

    def frames():
        for frame in range(40):
            readers.append(threading.current_thread())
            yield frame

    results = map_frames(lambda frame: -frame, frames(), device, cores=3)
    assert (next(results), len(readers)) == (0, read)
    assert list(results) == list(range(-1, -40, -1))
    assert set(readers) == {threading.current_thread()}


def test_it_reads_ahead_by_a_fixed_number_of_frames():
    source = iter(range(1000))
    frames = read_ahead(source, "cuda:0")
    assert next(frames) == 0
    frames.close()
    assert next(source) == FRAMES_AHEAD + 1
