"""Amortised variational inference for MTM, in torch."""
