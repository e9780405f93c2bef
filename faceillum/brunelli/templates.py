"""Brunelli's Appendix B: template matching with the L1 similarity (notebook 07)."""

import numpy as np

from ..core.compiled import compiled


@compiled(fastmath=True)
def _similarities(image: np.ndarray, template: np.ndarray, deformable: bool) -> np.ndarray:
    """`image` has a one-pixel border, and `template` zero mean and unit variance."""
    tall, wide = template.shape
    rows, columns = image.shape[0] - tall - 1, image.shape[1] - wide - 1
    out = np.empty((rows, columns), np.float32)
    one, tiny = np.float32(1), np.float32(1e-12)
    # Windows are flattened with their border, which has weight 0, so each loop is one long run.
    stride = wide + 2
    goal, weight = np.zeros((tall, stride), np.float32), np.zeros((tall, stride), np.float32)
    goal[:, 1:-1], weight[:, 1:-1] = template, 1 / template.size
    wanted, share = goal.ravel(), weight.ravel()
    for x in range(columns):
        strip = np.ascontiguousarray(image[:, x : x + stride]).ravel()
        for y in range(rows):
            start = (y + 1) * stride
            here, left, right = strip[start:], strip[start - 1 :], strip[start + 1 :]
            above, below = strip[start - stride :], strip[start + stride :]
            mean = variance = total = np.float32(0)
            for i in range(len(wanted)):
                mean += share[i] * here[i]
            for i in range(len(wanted)):
                variance += share[i] * (here[i] - mean) * (here[i] - mean)
            spread = np.sqrt(variance) + tiny
            for i in range(len(wanted)):
                target = wanted[i] * spread
                miss = here[i] - mean - target
                if deformable:
                    level = mean + target
                    a, b = left[i] - level, right[i] - level
                    c, d = above[i] - level, below[i] - level
                    gap = min(abs(miss), abs(a), abs(b), abs(c), abs(d))
                    over = (miss == gap) | (a == gap) | (b == gap) | (c == gap) | (d == gap)
                    under = (miss == -gap) | (a == -gap) | (b == -gap) | (c == -gap) | (d == -gap)
                    miss = np.float32(0) if over & under else gap if over else -gap
                total += share[i] * (one - abs(miss) / (abs(target + miss) + abs(target) + tiny))
            out[y, x] = total if variance > tiny else 0
    return out


def similarity_map(image: np.ndarray, template: np.ndarray, deformable: bool = False) -> np.ndarray:
    """Eq. 19 at every place of the template inside the image, from 0 (opposite) to 1 (the same).

    With `deformable` it is Eq. 20: each template pixel meets the closest value among the pixel
    and its four neighbours.
    """
    if template.shape[0] > image.shape[0] or template.shape[1] > image.shape[1]:
        raise ValueError(f"the template's size {template.shape} exceeds the image's {image.shape}")
    standard = (template - template.mean()) / (template.std() + 1e-12)
    return _similarities(
        np.pad(image, 1, "edge").astype("f", order="C"), standard.astype("f", order="C"), deformable
    )


def peak(scores: np.ndarray) -> np.ndarray:
    """The highest score's place (x, y), between pixels by a parabola through its neighbours."""
    y, x = np.unravel_index(scores.argmax(), scores.shape)

    def refine(line: np.ndarray, index: np.intp) -> float:
        if not 0 < index < len(line) - 1:
            return float(index)
        before, top, after = line[index - 1 : index + 2]
        return float(index + (after - before) / (2 * (2 * top - before - after) + 1e-12))

    return np.array([refine(scores[y], x), refine(scores[:, x], y)])
