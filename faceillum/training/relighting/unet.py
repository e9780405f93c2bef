"""The network behind `decompose`, in PyTorch, and its export for OpenCV."""

import io
import lzma
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...portraits.relighting.head_maps import COARSE, FINE
from ...portraits.relighting.network import GUIDES, INPUTS, LAMPS, OUTPUTS

_WIDTHS = (24, 32, 64, 96, 128, 160)  # channels, from half the picture's size down to 5 pixels
_SUMMARY = 256  # numbers that describe the whole picture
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


def export(network: UNet, path: Path) -> None:
    """Write compressed ONNX, with each filter rounded to about eight bits so that it packs well."""
    import onnx

    file, examples = (
        io.BytesIO(),
        (torch.zeros(1, 3, FINE, FINE), torch.zeros(1, GUIDES, COARSE, COARSE)),
    )
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs more packages
        torch.onnx.export(
            network.eval(),
            examples,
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
