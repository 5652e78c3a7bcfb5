"""Sparse additive deviations (SAGE) under the Normal-Jeffreys prior."""
