"""A diagram as SVG: tokens along the bottom, boxes over the tokens where they work, and depth upward."""
