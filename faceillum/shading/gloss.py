"""The shape of a highlight."""

from typing import Any


def ggx(cosines: Any, roughness: Any) -> Any:
    """Walter and others' GGX lobe, by the cosine between the normal and the halfway vector.

    It is 1 in the highlight's middle. It takes numbers, or arrays of NumPy or of PyTorch.
    """
    spread = roughness * roughness
    falloff = spread / (1 + (spread - 1) * cosines * cosines)
    return falloff * falloff
