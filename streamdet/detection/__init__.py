"""The Detector, its stages and its threshold."""
