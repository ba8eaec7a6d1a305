"""The parts of the Circuits page."""
