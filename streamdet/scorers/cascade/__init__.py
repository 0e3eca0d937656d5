"""The deep-forest paper's model."""
