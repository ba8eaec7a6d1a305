"""The DCD study: discovery, baselines, refinement, and whether to believe the result."""
