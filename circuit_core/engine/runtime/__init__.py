"""The one forward pass, and the streams that decide what its nodes read."""
