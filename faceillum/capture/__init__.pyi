from .inspection import Inspection as Inspection
from .inspection import open_capture as open_capture
from .inspection import write_capture as write_capture
