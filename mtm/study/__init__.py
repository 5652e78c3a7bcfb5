"""A study of a user's own texts, from its settings to its report. Nothing here imports Hydra."""
