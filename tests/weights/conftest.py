import pytest
from huggingface_hub import constants as hub

from metric_impl.weights.checkpoints import BUILT_IN, CHECKPOINTS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty $WORLDATLAS_WEIGHTS on a machine with empty caches."""
    monkeypatch.setattr(
        "metric_impl.weights.checkpoints.user_cache_path", lambda *_, **__: tmp_path / "cache"
    )
    monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path / "hub"))
    for name in CHECKPOINTS.keys() - BUILT_IN.keys():  # Those of plug-ins that other tests have loaded.
        monkeypatch.delitem(CHECKPOINTS, name)
    monkeypatch.setenv("WORLDATLAS_WEIGHTS", str(tmp_path / "weights"))
    (tmp_path / "weights").mkdir()
    return tmp_path / "weights"
