from .auditing import Audit as Audit
from .images import under_lamps as under_lamps
from .models import ModelError as ModelError
from .models import gradient_directions as gradient_directions
from .models import load_model as load_model
from .remedies import compare_remedies as compare_remedies
from .remedies import gain_and_gamma as gain_and_gamma
from .subjects import open_model as open_model
