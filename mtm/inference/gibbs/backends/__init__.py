"""Sampler backends, which hold the tokens and assign their topics."""
