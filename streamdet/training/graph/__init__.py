"""The graph paper's MFEn-GFDn, and its rival DCCNN.

Both also work on cached maps. Drive `features.maps.GraphMaps(layout).advance(front)` every hop and
take its `.images()`, uint8 [cell, pol, map, column, row]; a channel is live once `front.run_hops`
reaches its `.span_hops`. `fit_graph` and `fit_dccnn` return a network with `.score(images, live)`.
"""

from streamdet.training.graph.dccnn import fit_dccnn
from streamdet.training.graph.network import fit_graph
from streamdet.training.graph.recipe import fit

__all__ = ["fit", "fit_dccnn", "fit_graph"]
