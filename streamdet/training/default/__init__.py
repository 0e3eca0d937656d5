"""The `default` recipe: a screen, and a graph network on whitened spectrograms."""

from streamdet.training.default.recipe import fit

__all__ = ["fit"]
