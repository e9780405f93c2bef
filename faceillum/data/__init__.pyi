from .folders import list_photos as list_photos
from .galleries import Gallery as Gallery
from .galleries import pointing04 as pointing04
from .images import read_images as read_images
from .probes import read_probe as read_probe
from .rigs import read_rig as read_rig
from .synthetic import portrait as portrait
