"""Jordan and others' Muon optimiser for the large filters, and AdamW for the other weights.

PyTorch's own Muon takes matrices only, not filters.
"""

import torch
from torch import Tensor, nn

_LARGE = 5500  # weights: the first filter and the last ones have fewer
_MOMENTUM, _DECAY = 0.95, 0.1
_LIKE_ADAM = 0.2  # the RMS of an update, so that one rate serves both


class Muon:
    def __init__(self, network: nn.Module, rate: Tensor) -> None:
        self.rate = rate
        self.filters = [one for one in network.parameters() if one.numel() > _LARGE]
        self.momenta = [torch.zeros_like(one) for one in self.filters]
        others = [one for one in network.parameters() if one.numel() <= _LARGE]
        self.adam = torch.optim.AdamW(others, rate, (0.9, 0.98))

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        for weights, momentum in zip(self.filters, self.momenta):
            assert weights.grad is not None
            momentum.lerp_(weights.grad, 1 - _MOMENTUM)
            update = _orthogonal(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = _LIKE_ADAM * max(update.shape) ** 0.5
            weights.sub_(self.rate * (size * update.reshape(weights.shape) + _DECAY * weights))


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-7)).to(
        torch.bfloat16 if matrix.is_cuda else matrix.dtype
    )
    for _ in range(5):
        gram = matrix @ matrix.T
        mix = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, mix, matrix, beta=3.4445)
    return matrix.float()
