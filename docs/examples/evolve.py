#!/usr/bin/env python3
"""Evolves a formula towards a picture. Each generation is one request, which returns the error of every formula.

It needs only Python, and the daemon's address and a token in RAYKILN_URL and RAYKILN_TOKEN.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import random
import sys
import urllib.error
import urllib.request
from dataclasses import dataclass, replace
from pathlib import Path

PATTERNS = (
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "min({}, {})",
    "max({}, {})",
    "hypot({}, {})",
    "abs({})",
    "sin(6 * {})",
    "noise(4 * {}, 4 * {})",
    "mix({}, {}, saturate({}))",
    "mix({}, {}, sigmoid(40 * {}))",
)
MOST_NODES = 200


@dataclass(frozen=True)
class Tree:
    pattern: str
    branches: tuple[Tree, ...] = ()
    numbers: tuple[float, ...] = ()

    def __str__(self) -> str:
        return self.pattern.format(*self.branches, *self.numbers)

    def nodes(self) -> list[Tree]:
        return [self, *(node for branch in self.branches for node in branch.nodes())]


def leaf() -> Tree:
    """A colour, the side of a line, or the outside of a circle."""
    pattern = random.choice(
        (
            "rgb({:.3f}, {:.3f}, {:.3f})",
            "(x * sin(tau * {0:.3f}) + y * cos(tau * {0:.3f}) + 1 - 2 * {1:.3f})",
            "(hypot(x - {:.3f}, y - {:.3f}) - {:.3f} / 2)",
        )
    )
    return Tree(pattern, numbers=(random.random(), random.random(), random.random()))


def grow(depth: int) -> Tree:
    if depth == 0 or random.random() < 0.3:
        return leaf()
    pattern = random.choice(PATTERNS)
    return Tree(pattern, tuple(grow(depth - 1) for _ in range(pattern.count("{}"))))


def change(node: Tree, mate: Tree) -> Tree:
    if node.numbers and random.random() < 0.8:
        spread = random.choice((0.01, 0.04, 0.15))
        return replace(node, numbers=tuple(number + random.gauss(0, spread) for number in node.numbers))
    painted_over = Tree(PATTERNS[-1], (leaf(), node, leaf()))
    return random.choice((painted_over, grow(2), random.choice(mate.nodes()), random.choice(node.nodes())))


def breed(tree: Tree, mate: Tree) -> Tree:
    """Changes one node, each as likely as any other."""
    weights = [len(branch.nodes()) for branch in tree.branches]
    (chosen,) = random.choices(range(len(weights) + 1), [*weights, 1])
    if chosen == len(weights):
        return change(tree, mate)
    branches = list(tree.branches)
    branches[chosen] = breed(branches[chosen], mate)
    return replace(tree, branches=tuple(branches))


def post(path: str, body: bytes) -> bytes:
    url = os.environ.get("RAYKILN_URL", "http://127.0.0.1:7310") + path
    headers = {"Authorization": f"Bearer {os.environ.get('RAYKILN_TOKEN', '')}"}
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as reply:
            return bytes(reply.read())
    except urllib.error.HTTPError as error:
        sys.exit(f"{url}: {error.read().decode()}")


def rank(trees: list[Tree], target: str) -> list[tuple[float, Tree]]:
    """The best first. A formula that gives NaN has a score of null."""
    document = {"expressions": [str(tree) for tree in trees], "target": target}
    scores = json.loads(post("/v1/render?format=json&expires_in=5", json.dumps(document).encode()))["scores"]
    scored = zip((math.inf if score is None else score for score in scores), trees, strict=True)
    return sorted(scored, key=lambda pair: pair[0] * (1 + 1e-4 * len(pair[1].nodes())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("evolved.png"))
    parser.add_argument("--generations", type=int, default=200)
    parser.add_argument("--population", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random.seed(arguments.seed)

    target = "sha256:" + json.loads(post("/v1/assets", arguments.picture.read_bytes()))["sha256"]
    trees = [grow(3) for _ in range(arguments.population)]
    for generation in range(arguments.generations):
        ranked = rank(trees, target)
        print(f"generation {generation}: error {ranked[0][0]:.6f}", flush=True)
        parents = [tree for _, tree in ranked[: 1 + len(ranked) // 25]]
        children = (breed(random.choice(parents), random.choice(parents)) for _ in range(len(parents), len(trees)))
        trees = parents + [child if len(child.nodes()) <= MOST_NODES else grow(3) for child in children]

    print(trees[0])
    arguments.output.write_bytes(
        post("/v1/render", json.dumps({"expression": str(trees[0]), "target": target}).encode())
    )


if __name__ == "__main__":
    main()
