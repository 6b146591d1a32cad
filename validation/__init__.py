"""Calibration and power, measured by simulation. Run with `make validate`."""
