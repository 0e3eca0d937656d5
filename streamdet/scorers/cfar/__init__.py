"""The model that learns nothing."""
