"""Metrics, and the evaluators that apply them to a fitted model."""
