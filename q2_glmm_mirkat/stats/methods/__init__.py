"""The ways to find a p-value, and what they share. Each method's module has its `METHOD`."""

from importlib import import_module

from ... import options
from .method import Method

METHODS: dict[str, Method] = {
    name: import_module(f".{name.replace('-', '')}", __name__).METHOD for name in options.METHODS
}
