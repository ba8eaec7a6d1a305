"""Finding and loading a model, and its weights in the engine's form."""
