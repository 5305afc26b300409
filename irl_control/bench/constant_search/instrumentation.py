"""Writes a copy of the package whose constants can change without a new compilation."""

import ast
import shutil
from pathlib import Path

from irl_control.bench.constant_search.space import CONSTANTS

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
_FACTOR_IMPORT = "from irl_control.bench.constant_search.factors import get_factor"


class _FactorInserter(ast.NodeTransformer):
    def __init__(self, index_by_name: dict[str, int]) -> None:
        self._index_by_name = index_by_name

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._index_by_name:
            return node
        return ast.parse(
            f"{node.id} * get_factor({self._index_by_name[node.id]})", mode="eval"
        ).body


def instrument_source(module_name: str, source: str) -> str:
    """Return `source`, with each of `CONSTANTS` times its factor in every decorated function.

    `module_name` is the import path of `source`.
    """
    tree = ast.parse(source)
    imports = {
        (node.module, alias.name)
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    inserter = _FactorInserter(
        {
            name: index
            for index, (module, name) in enumerate(CONSTANTS)
            if module == module_name or (module, name) in imports
        }
    )
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.decorator_list:
            inserter.visit(node)
    return f"{_FACTOR_IMPORT}\n{ast.unparse(tree)}\n"


def write_instrumented_package(directory: Path) -> None:
    """Copy the package of a checkout and its configuration into `directory`, and instrument it."""
    for source_directory in (_PACKAGE_DIRECTORY, _PACKAGE_DIRECTORY.with_name("config")):
        shutil.copytree(source_directory, directory / source_directory.name)
    for package in {module.rpartition(".")[0] for module, _ in CONSTANTS}:
        for path in directory.joinpath(*package.split(".")).glob("*.py"):
            source = instrument_source(f"{package}.{path.stem}", path.read_text("utf-8"))
            path.write_text(source, "utf-8")
