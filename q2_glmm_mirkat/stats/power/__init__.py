"""Forecasting the default test's power from a pilot study. See docs/methods.md."""
