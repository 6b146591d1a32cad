"""A tree as flat lists, from a TreeNode or straight from a Newick file.

Making a TreeNode for each node of a reference tree takes far longer than a whole test.
"""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from skbio import TreeNode

from ..errors import InputError

Tree: TypeAlias = TreeNode | PathLike | str

_QUOTED = r"'[^']*'(?:'[^']*')*"
_QUOTED_OR_BRACKET = re.compile(rf"{_QUOTED}|[\[\]]")
_BRACKET = re.compile(r"[\[\]]")
# A sign that moves to another node, then its label and length; or else any stray character.
_STEP = re.compile(rf"([(),;])\s*({_QUOTED}|[^\s(),:;']*)\s*(?::\s*([^\s(),:;']+)\s*)?|\S")


@dataclass(frozen=True)
class Nodes:
    """The root is first, and parents come before their children."""

    parents: list[int]
    lengths: list[float | None]
    names: list[str]

    @classmethod
    def read(cls, tree: Tree) -> "Nodes":
        if isinstance(tree, TreeNode):
            return cls._flattened(tree)
        if not isinstance(tree, PathLike | str):
            raise InputError("tree must be a skbio.TreeNode, or the path of a Newick file.")
        try:
            return cls.parse(Path(tree).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"The tree cannot be read as a Newick file: {error}") from error

    @classmethod
    def parse(cls, text: str) -> "Nodes":
        """Underscores stay as they are."""
        *steps, last = _STEP.findall("," + _without_comments(text))
        parents: list[int] = []
        lengths: list[float | None] = []
        names: list[str] = []
        node, is_new = -1, False  # whether it may yet have children
        for sign, name, length in steps:
            if sign == ")" and parents[node] >= 0:
                node = parents[node]
            elif (sign == "(" and is_new) or (sign == "," and (node < 0 or parents[node] >= 0)):
                parents.append(node if sign == "(" or node < 0 else parents[node])
                lengths.append(None)
                names.append("")
                node = len(parents) - 1
            else:
                raise ValueError(_misplaced(sign, names))
            names[node] = name[1:-1].replace("''", "'") if name[:1] == "'" else name
            lengths[node] = float(length) if length else None
            is_new = sign != ")" and not (name or length)
        if node != 0 or last != (";", "", ""):
            raise ValueError("it must close each parenthesis, and end with a semicolon.")
        return cls(parents, lengths, names)

    @classmethod
    def _flattened(cls, tree: TreeNode) -> "Nodes":
        nodes, parents = [tree], [-1]
        for number, node in enumerate(nodes):
            nodes += node.children
            parents += [number] * len(node.children)
        names = ["" if node.name is None else str(node.name) for node in nodes]
        return cls(parents, [node.length for node in nodes], names)

    @property
    def tips(self) -> list[int]:
        return np.flatnonzero(
            np.bincount(np.array(self.parents[1:], int), minlength=len(self.parents)) == 0
        ).tolist()


def _without_comments(text: str) -> str:
    """They may nest, and a quote within one means nothing."""
    if "[" not in text:
        return text
    kept: list[str] = []
    start, at, depth = 0, 0, 0
    while found := (_BRACKET if depth else _QUOTED_OR_BRACKET).search(text, at):
        at = found.end()
        if found[0] == "[":
            kept += [] if depth else [text[start : found.start()]]
            depth += 1
        elif found[0] == "]" and depth:
            start, depth = at, depth - 1
    return "".join([*kept, "" if depth else text[start:]])


def _misplaced(sign: str, names: list[str]) -> str:
    near = next((f" after {name!r}" for name in reversed(names) if name), "")
    return f"{repr(sign) if sign else 'a space, quote or colon'} is out of place{near}."
