import pytest
import torch

from metric_impl.kernels import layers

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch lacks oneDNN here")
FUSIONS = [("none", False), ("relu", False), ("gelu", False), ("none", True), ("relu", True)]


def assert_paths_agree(monkeypatch, layer, x, with_residual=False):
    assert layers.uses_onednn(x)
    inputs = [x, torch.randn(layer(x).shape)] if with_residual else [x]
    fused = layer(*inputs)
    with monkeypatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        assert not layers.uses_onednn(x)
        torch.testing.assert_close(fused, layer(*inputs), atol=3e-5, rtol=0)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("activation", "with_residual"), FUSIONS)
def test_linear_agrees_with_the_plain_path(monkeypatch, activation, with_residual):
    layer = layers.Linear(torch.randn(24, 17) / 4, torch.randn(24), activation)
    for x in torch.randn(2, 5, 17), torch.randn(17, 300).T, torch.randn(1, 17):
        assert_paths_agree(monkeypatch, layer, x, with_residual)


def test_unpacked_product_agrees_with_the_plain_path(monkeypatch):
    weight = torch.randn(17, 24).T
    assert_paths_agree(monkeypatch, lambda x: layers.linear(x, weight), torch.randn(3, 5, 17))


def test_only_x86_gives_onednn_an_unpacked_matrix(monkeypatch):
    def operators(x86):
        monkeypatch.setattr(layers, "_X86", x86)
        with torch.profiler.profile() as profile:
            layers.linear(torch.randn(5, 17), torch.randn(24, 17))
        return {event.name for event in profile.events()}

    assert "mkldnn::_linear_pointwise" in operators(x86=True) - operators(x86=False)


@pytest.mark.parametrize("activation", ["none", "relu", "gelu"])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((12, 8, 3, 3), {}),
        ((12, 8, 1, 1), {"stride": 2}),
        ((8, 1, 7, 7), {"groups": 8}),
    ],
)
def test_convolution_agrees_with_the_plain_path(monkeypatch, shape, options, activation):
    layer = layers.Conv(torch.randn(shape) / 8, torch.randn(shape[0]), activation, **options)
    for side in 9, 14:
        assert_paths_agree(monkeypatch, layer, torch.randn(2, 8, side, side))
