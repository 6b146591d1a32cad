"""GLMM-MiRKAT and pldist for QIIME 2."""

__version__ = "0.2.0"
