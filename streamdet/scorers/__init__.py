"""Bundles, and one package for each kind of model with its own kernels."""
