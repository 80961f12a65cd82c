"""Fails on any import cycle. import-linter misses those that pass through a package's __init__."""

import graphlib
import sys

import grimp

PACKAGES = (
    "redrive.flags",
    "redrive.limits",
    "redrive.spans",
    "redrive.text",
    "redrive.store",
    "redrive.server",
    "redrive.client",
)

if __name__ == "__main__":
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as cycle:
        sys.exit(f"An import cycle: {' <- '.join(cycle.args[1])}")
