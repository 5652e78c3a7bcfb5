"""Plans a sweep, runs its cells and gathers their results. The only package that uses Hydra."""
