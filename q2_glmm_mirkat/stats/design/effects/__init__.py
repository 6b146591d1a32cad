"""The questions that can be asked of one trait. Each module has its `EFFECT`."""

from importlib import import_module

from .... import options
from .effect import Effect

EFFECTS: dict[str, Effect] = {
    name: import_module(f".{name.replace('-', '')}", __name__).EFFECT for name in options.EFFECTS
}
