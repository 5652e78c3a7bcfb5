"""Saving fitted models to files and loading them, as docs/saving.md describes."""
