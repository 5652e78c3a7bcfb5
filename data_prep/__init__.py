"""Loaders of corpora as tables, one module per corpus, and the experiments' data splits."""
