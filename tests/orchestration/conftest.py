import pytest

from tests.orchestration.support import Fragile


@pytest.fixture
def fragile(tmp_path):
    """The models fast and slow on two cases, not scored yet."""
    return Fragile.make(tmp_path / "bench")
