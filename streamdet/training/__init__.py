"""Data sets, the recipes that make bundles, and evaluation."""
