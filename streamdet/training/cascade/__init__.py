"""The `cascade` recipe: the deep-forest paper's gcForest on its six features."""
