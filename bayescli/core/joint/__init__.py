"""Inference about a joint distribution from constraints on it: the mathematics of `ask`."""
