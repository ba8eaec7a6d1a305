"""Graph layout: which edges of a circuit to draw, and where."""
