"""Notebook 11: the folder and lights of a capture, its calibration, and its report."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
