"""The `default` recipe: two graph networks on whitened spectrograms, and a cascade."""

from streamdet.training.default.recipe import fit

__all__ = ["fit"]
