"""From a study file to a saved run: reading, estimating, previewing and running it."""
