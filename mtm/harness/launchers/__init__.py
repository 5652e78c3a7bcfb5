"""Passing jobs to Hydra's launchers."""
