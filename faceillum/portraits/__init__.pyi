from .direction import PortraitLight as PortraitLight
from .finding.fitting import mean_landmarks as mean_landmarks
from .finding.models import ModelsMissingError as ModelsMissingError
from .finding.models import fetch_models as fetch_models
from .portrait import compensate_faces as compensate_faces
from .portrait import largest_portrait as largest_portrait
from .portrait import relight_faces as relight_faces
