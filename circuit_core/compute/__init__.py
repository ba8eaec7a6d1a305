"""The engine behind the cache, with progress and cost."""
