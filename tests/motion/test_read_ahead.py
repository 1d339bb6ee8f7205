import pytest

from metric_impl.errors import Failed
from metric_impl.inputs.read_ahead import FRAMES_AHEAD, read_ahead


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


def test_it_reads_ahead_by_a_fixed_number_of_frames():
    source = iter(range(1000))
    frames = read_ahead(source, "cuda:0")
    assert next(frames) == 0
    frames.close()
    assert next(source) == FRAMES_AHEAD + 1
