from .images import under_lamps as under_lamps
from .models import ModelError as ModelError
from .models import gradient_directions as gradient_directions
from .models import load_model as load_model
from .report import Audit as Audit
from .subjects import open_model as open_model
from .subjects import read_groups as read_groups
