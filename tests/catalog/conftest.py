import pytest

from tests.catalog.trees import Tree


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "bench")
