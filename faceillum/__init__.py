"""Faces under changing light.

    import faceillum as fi

    photo = fi.read_image("portrait.jpg", color=True)
    azimuth, elevation = fi.angles(fi.estimate_light(photo))
    evenly_lit = fi.compensate(photo)

The public names are listed in `__init__.pyi`; each loads its module on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
