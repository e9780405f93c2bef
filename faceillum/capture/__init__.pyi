from .inspection import Inspection as Inspection
from .opening import open_capture as open_capture
from .writing import write_capture as write_capture
