"""The `cascade` recipe: the deep-forest paper's gcForest on its six features."""

from streamdet.training.cascade.forest import GcForest
from streamdet.training.cascade.graph import export
from streamdet.training.cascade.recipe import fit
from streamdet.training.sizes import Sizes

__all__ = ["GcForest", "Sizes", "export", "fit"]
