"""Timings beside the peers, on the same inputs. Run with `make benchmark`."""
