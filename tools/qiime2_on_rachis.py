"""Installed as `qiime2.py` in the current-framework environment, where it names rachis."""

import importlib
import pkgutil
import sys

import rachis
from rachis.sdk import parallel_config

for module in pkgutil.walk_packages(rachis.__path__, "rachis."):
    if "test" not in module.name:
        alias = module.name.replace("rachis", "qiime2", 1)
        sys.modules[alias] = importlib.import_module(module.name)
sys.modules["qiime2"] = rachis

# Debian's q2cli calls it by its earlier name.
parallel_config.get_config_from_file = parallel_config.load_config_from_file
