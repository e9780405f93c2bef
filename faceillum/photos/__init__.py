"""Notebook 10: batches of photographs, their copies and review sheets, and the screen."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
