"""Null models of the trait: regressions, mixed models and Cox."""
