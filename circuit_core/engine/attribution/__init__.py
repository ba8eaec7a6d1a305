"""Per-example edge scores."""
