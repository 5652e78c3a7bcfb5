"""Analyses of a corpus under fitted topics: wording, prevalence, effects, labels and alignment."""
