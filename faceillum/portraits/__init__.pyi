from .pose import photo_examples as photo_examples
from .pose import turned_examples as turned_examples
from .templates import similarity_map as similarity_map
