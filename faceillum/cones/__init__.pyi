from .choosing import cone_residuals as cone_residuals
from .distances import Cone as Cone
from .volumes import count_planes as count_planes
from .volumes import exhaustive_search as exhaustive_search
from .volumes import gram_matrices as gram_matrices
