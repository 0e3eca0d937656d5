"""The `graph` recipe: the graph paper's MFEn-GFDn. Its rivals are in `rivals`."""

from streamdet.training.graph.network import fit_graph
from streamdet.training.graph.recipe import fit

__all__ = ["fit", "fit_graph"]
