from .compensation import band_map as band_map
from .hyperbf import HyperBF as HyperBF
from .hyperbf import field_responses as field_responses
from .hyperbf import light_grid as light_grid
from .hyperbf import modulate as modulate
from .hyperbf import receptive_fields as receptive_fields
from .hyperbf import typical_diffuse as typical_diffuse
from .templates import similarity_map as similarity_map
