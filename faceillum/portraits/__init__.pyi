from .models import fetch_models as fetch_models
from .portrait import largest_portrait as largest_portrait
