"""Renders with known normals: glossy paints and metals, cast shadows and interreflection.

The solver's constants were chosen on these, and on nothing photographed.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

import faceillum as fi
from faceillum.core.directions import FRONTAL, hemisphere, unit

SIZE = 96


class Material(NamedTuple):
    diffuse: float
    lobes: tuple = ()  # (reflectance at normal incidence, roughness) of each
    coat: float = 0  # how much of a smooth coat's Fresnel loss the diffuse light suffers
    rough: float = 0  # Oren and Nayar's sigma
    beckmann: bool = False  # or else GGX
    wrap: float = 0  # how far light under the surface reaches past the shadow's edge
    sheen: float = 0  # fuzz, which is bright toward the outline


MATERIALS = {
    "matte": Material(0.6),
    "clay": Material(0.5, ((0.02, 0.6),), rough=0.2),
    "glazed": Material(0.5, ((0.04, 0.04),), coat=1),
    "satin": Material(0.4, ((0.04, 0.28),), coat=0.7),
    "eggshell": Material(0.3, ((0.03, 0.4), (0.01, 0.15)), coat=0.5, beckmann=True),
    "plastic": Material(0.15, ((0.04, 0.17),), coat=1),
    "dark": Material(0.06, ((0.04, 0.3),), coat=0.5, rough=0.1),
    "primer": Material(0.5, ((0.08, 0.5),), rough=0.15, beckmann=True),
    "wax": Material(0.5, ((0.03, 0.2),), wrap=0.1),
    "cloth": Material(0.3, rough=0.1, sheen=0.4),
    "varnish": Material(0.25, ((0.02, 0.06), (0.02, 0.2), (0.03, 0.55)), coat=1),
    "metallic paint": Material(0.06, ((0.3, 0.3), (0.03, 0.08)), beckmann=True),
    "metal": Material(0.02, ((0.6, 0.22),)),
}


def rig(count, widest=45, seed=0):
    """Lights spread within `widest` degrees of the camera."""
    lights = hemisphere(round(count / (1 - np.cos(np.radians(widest)))))[:count]
    return unit(lights + np.random.default_rng(seed).normal(0, 0.02, lights.shape))


@functools.cache
def shape(seed):
    """A heap of wrinkled balls; seed 0 is one smooth ball."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[1 : -1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
    balls = [(0, 0, 0, 0.9)]
    if seed:
        balls = random.uniform([-0.5, -0.5, 0, 0.2], [0.5, 0.5, 0.5, 0.48], (9, 4))
    height, normals = np.zeros((SIZE, SIZE)), np.zeros((SIZE, SIZE, 3)) + FRONTAL
    for across, up, depth, radius in balls:
        z = np.sqrt(np.maximum(radius**2 - (x - across) ** 2 - (y - up) ** 2, 0))
        nearer = (z > 0) & (z + depth > height)
        height[nearer] = (z + depth)[nearer]
        normals[nearer] = np.dstack([x - across, y - up, z])[nearer] / radius
    mask = height > 0
    wrinkles = ndimage.gaussian_filter(random.normal(size=height.shape), 3) * 6 * (seed % 2)
    down, across = np.gradient(wrinkles)
    normals = unit(normals + normals[..., 2:] * np.dstack([-across, down, 0 * down]))
    height = (height * (SIZE - 1) / 2 + wrinkles) * mask
    return fi.Surface(mask, normals, height, mask)


@functools.cache
def transport(seed, rays=48):
    """The share of each pixel's sky that every other pixel fills, by marching rays."""
    surface, random = shape(seed), np.random.default_rng(0)
    pixels = np.repeat(np.flatnonzero(surface.mask), rays)
    normals = surface.normals.reshape(-1, 3)[pixels]
    ways = unit(normals + unit(random.normal(size=normals.shape))) * [1, -1, 1]
    places = np.c_[pixels % SIZE, pixels // SIZE, surface.height.flat[pixels]]
    places += normals * [1, -1, 1]
    hits = np.full(len(pixels), -1)
    for distance in range(2, SIZE // 2, 2):
        x, y, z = (places + distance * ways).T
        under = np.ravel_multi_index(np.rint([y, x]).astype(int), (SIZE, SIZE), "clip")
        hit = (hits < 0) & surface.mask.flat[under] & (z < surface.height.flat[under])
        hits[hit] = under[hit]
    ends = pixels[hits >= 0], hits[hits >= 0]
    return sparse.csr_array((np.full(len(ends[0]), 1 / rays), ends), (SIZE**2, SIZE**2))


def reflectance(material, normals, lights):
    """The diffuse and the glossy radiance, each (K, H, W), without cast shadows."""
    halfways = unit(lights + FRONTAL)
    lit = np.einsum("hwc,kc->khw", normals, lights).clip(1e-6, 1)
    half = np.einsum("hwc,kc->khw", normals, halfways).clip(1e-3, 1)
    seen = normals[..., 2].clip(0.02, 1)
    spread = material.rough**2
    backward = lights[:, 2, None, None] - lit * seen
    backward = np.maximum(backward, 0) / np.maximum(lit, seen)
    diffuse = lit * (1 + 0.45 * spread / (spread + 0.09) * backward)
    diffuse *= 1 - material.coat * (1 - lit) ** 5
    diffuse += material.wrap * (1 - lit) ** 2 + material.sheen * lit * (1 - half**2)
    gloss = np.zeros_like(lit)
    for strength, width in material.lobes:
        slope = (1 / half**2 - 1) / width**2
        facets = (np.exp(-slope) if material.beckmann else (1 + slope) ** -2) / half**4 / width**2
        for cosine in (lit, seen):  # Smith's masking
            facets *= 2 * cosine / (cosine + np.sqrt(width**2 + (1 - width**2) * cosine**2))
        fresnel = strength + (1 - strength) * (1 - halfways[:, 2, None, None]) ** 5
        gloss += fresnel * facets / (4 * seen)
    return material.diffuse * diffuse, gloss


def photographs(seed, names, lights, noise=0.003, calibration=0.01):
    """Images (K, H, W) of a shape in patches of the named materials, and its true surface.

    `calibration` is the error in each lamp's strength, and in radians of its direction; each
    beam is also uneven by twice that across the frame.
    """
    surface, random = shape(seed), np.random.default_rng(seed)
    lights = unit(lights + random.normal(0, calibration / 2, lights.shape))
    texture, patches = ndimage.gaussian_filter(random.normal(size=(2, SIZE, SIZE)), (0, 5, 5))
    patches = (patches.argsort(None).argsort() * len(names) // SIZE**2).reshape(SIZE, SIZE)
    images, albedo = np.zeros((len(lights), SIZE, SIZE)), np.zeros((SIZE, SIZE))
    for number, name in enumerate(names):
        material = MATERIALS[name]
        diffuse, gloss = reflectance(material, surface.normals, lights)
        images += (patches == number) * (diffuse * np.exp(3 * texture) + gloss)
        albedo += (patches == number) * (material.diffuse + sum(a for a, _ in material.lobes))
    reached = fi.render(surface, lights) > 0
    direct = (images * reached).reshape(len(lights), -1).T
    total = direct
    for _ in range(2):
        total = direct + albedo.reshape(-1, 1) * (transport(seed) @ total)
    images = total.T.reshape(images.shape) * random.normal(1, calibration, (len(lights), 1, 1))
    places = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
    images *= 1 + np.tensordot(random.normal(0, 2 * calibration, (len(lights), 2)), places, 1)
    images *= 0.5 / np.quantile(images[:, surface.mask], 0.95)
    images += noise * np.sqrt(0.2 + 3 * images) * random.normal(size=images.shape)
    return images.clip(0, 1).astype(np.float32), surface
