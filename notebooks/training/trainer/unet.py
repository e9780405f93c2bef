"""The network behind `decompose`, in PyTorch, and its way to and from the ONNX file."""

import io
import lzma
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from faceillum.portraits.relighting.head_maps import COARSE, FINE
from faceillum.portraits.relighting.network import GUIDES, INPUTS, LAMPS, OUTPUTS, WEIGHTS

_WIDTHS = (24, 32, 64, 96, 128, 160)  # channels, from half the picture's size down to 5 pixels
_SUMMARY = 256  # numbers that describe the whole picture
_FILTER_SIZE = 0.1  # the RMS of a trained filter before a norm, which suits the optimiser's steps
_LEVELS = 128  # on each side of zero, to which an exported filter's weights are rounded


def _layer(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _layer(width, width)

    def forward(self, values: Tensor) -> Tensor:
        return values + self.layer(values)


class UNet(nn.Module):
    """From a picture and its guides to a gain, two masks and a few lamps."""

    def __init__(self) -> None:
        super().__init__()
        top, second, *_, bottom = _WIDTHS
        steps = list(zip(_WIDTHS, _WIDTHS[1:]))
        self.picture = _layer(3, top, 4, 2)
        self.guides = _layer(GUIDES, second, 1)
        self.shrink = nn.ModuleList(_layer(fine, coarse, 3, 2) for fine, coarse in steps)
        self.down = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(count)))
            for width, count in zip(_WIDTHS[1:], (1, 2, 2, 1, 0))
        )
        self.summary = nn.Sequential(
            _layer(bottom, 48, 1), nn.Conv2d(48, _SUMMARY, FINE // 64), nn.ReLU()
        )
        self.context = nn.Conv2d(_SUMMARY, bottom, 1)
        self.lamps = nn.Sequential(
            nn.Conv2d(_SUMMARY, _SUMMARY, 1), nn.ReLU(), nn.Conv2d(_SUMMARY, 6 * LAMPS + 3, 1)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(_Residual(width) for width in _WIDTHS[:-1])
        self.gain, self.erase, self.masks = (nn.Conv2d(top, 4 * count, 1) for count in (3, 3, 2))
        for weights in (*self.gain.parameters(), *self.erase.parameters()):
            nn.init.zeros_(weights)  # it starts by changing nothing

    def forward(self, picture: Tensor, guides: Tensor) -> tuple[Tensor, Tensor]:
        """Maps (N, 5, FINE, FINE) and lamps (N, 6 * LAMPS + 3), as `network.py` reads them."""
        values, skipped = self.picture(picture), []
        for level, (shrink, down) in enumerate(zip(self.shrink, self.down)):
            skipped.append(values)
            values = down(shrink(values) + self.guides(guides) if level == 0 else shrink(values))
        summary = self.summary(values)
        values = values * self.context(summary).sigmoid()
        for narrow, up, skip in reversed(list(zip(self.narrow, self.up, skipped))):
            enlarged = functional.interpolate(narrow(values), scale_factor=2, mode="bilinear")
            values = up(skip + enlarged)
        gain, erase, masks = (
            functional.pixel_shuffle(head(values), 2)
            for head in (self.gain, self.erase, self.masks)
        )
        # A shadow's edge is cancelled most exactly by a share of the picture's own detail.
        smooth = functional.interpolate(
            functional.avg_pool2d(picture, 4), scale_factor=4, mode="bilinear"
        )
        return torch.cat([gain + erase * (smooth - picture), masks], 1), self.lamps(
            summary
        ).flatten(1)


def _example() -> tuple[Tensor, Tensor]:
    return torch.zeros(1, 3, FINE, FINE), torch.zeros(1, GUIDES, COARSE, COARSE)


def load(path: Path = WEIGHTS) -> UNet:
    """An exported network, by default the shipped one. Its norms are fixed: keep it in `eval`."""
    import onnx

    graph = onnx.load_from_string(lzma.decompress(path.read_bytes())).graph
    stored = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
    nodes = iter(node for node in graph.node if node.op_type == "Conv")
    network = UNet().eval()
    following: dict[Any, Any] = dict(pairwise(network.modules()))

    def fill(convolution: Any, _: Any) -> None:
        weights, bias = (stored[name] for name in next(nodes).input[1:])
        if convolution.bias is None:  # the export folded its norm into it
            norm, size = following[convolution], weights.square().mean((1, 2, 3)).sqrt() + 1e-12
            norm.load_state_dict(
                {"weight": size / _FILTER_SIZE * (1 + norm.eps) ** 0.5, "bias": bias}, strict=False
            )
            convolution.weight.copy_(weights * _FILTER_SIZE / size[:, None, None, None])
        else:
            convolution.load_state_dict({"weight": weights, "bias": bias})

    convolutions = [one for one in network.modules() if isinstance(one, nn.Conv2d)]
    hooks = [one.register_forward_pre_hook(fill) for one in convolutions]
    with torch.no_grad():
        network(*_example())  # which meets them in the file's order
    for hook in hooks:
        hook.remove()
    return network


def export(network: UNet, path: Path) -> None:
    """Write compressed ONNX, with each filter rounded to about eight bits so that it packs well."""
    import onnx

    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs more packages
        torch.onnx.export(
            network.eval(),
            _example(),
            file,  # type: ignore[arg-type]
            input_names=INPUTS,
            output_names=OUTPUTS,
            opset_version=13,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    for stored in model.graph.initializer:
        weights = torch.tensor(onnx.numpy_helper.to_array(stored))
        if weights.ndim == 4 and weights.numel() > 20_000:
            step = 2 ** torch.log2(weights.abs().amax((1, 2, 3), True) / _LEVELS + 1e-12).ceil()
            stored.raw_data = ((weights / step).round() * step + 0).numpy().tobytes()
    path.write_bytes(lzma.compress(model.SerializeToString()))
