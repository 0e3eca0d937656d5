"""The `default` recipe: a graph network on whitened spectrograms, and a cascade on its outputs."""

from streamdet.training.default.recipe import fit

__all__ = ["fit"]
