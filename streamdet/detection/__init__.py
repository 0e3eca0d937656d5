"""The detector, its model bundles, the threshold and the tracker."""
