"""From decisions to one alarm for each object."""
