"""The CPU backend. Only this package pads rows to whole cache lines."""
