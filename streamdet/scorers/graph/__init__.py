"""The graph paper's model."""
