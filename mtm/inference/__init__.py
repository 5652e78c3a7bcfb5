"""The mathematics, on plain arrays."""
