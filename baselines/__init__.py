"""The baselines of the paper and of the SAGE slides, behind the same interfaces."""
