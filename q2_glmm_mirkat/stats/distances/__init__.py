"""Distances between samples, and between individuals' changes."""
