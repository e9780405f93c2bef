from .exercises import checking as checking
from .notebook import Run as Run
from .overlays import with_heads as with_heads
from .parameters import as_path as as_path
from .plots import gallery as gallery
from .plots import light_maps as light_maps
from .widgets import drag_lamp as drag_lamp
from .widgets import explore as explore
