from .harmonics import DEGREES as DEGREES
from .harmonics import NAMES as NAMES
from .harmonics import spherical_harmonics as spherical_harmonics
from .heads import head as head
from .heads import mannequin as mannequin
from .lighting import probe_directions as probe_directions
from .rendering import render_sums as render_sums
