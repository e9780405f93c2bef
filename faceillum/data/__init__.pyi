from .synthetic import portrait as portrait
from .tables import read_lights as read_lights
