from .augmentation import disguise as disguise
from .augmentation import room_light as room_light
from .illuminant import DIFFUSE_BELOW as DIFFUSE_BELOW
from .recognition import STRANGER_THRESHOLD as STRANGER_THRESHOLD
from .signatures import Signatures as Signatures
