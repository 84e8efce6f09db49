"""Import layers and naming rules of the package."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

from helpers import ROOT

from bayescli.commands import QUESTIONS

PACKAGE = ROOT / "bayescli"
# Lowest layer first. A layer may import itself and the layers before it.
LAYERS = [
    *("errors", "escapes", "core", "number_format", "results", "case", "rendering", "parsing"),
    *("options", "streams", "tabular", "commands", "reports", "keywords", "api", "cli"),
]
LIBRARY_USERS = {
    "typer": {"cli", "commands"},
    "textual": {"cli"},
    "click": set(),
    "rich": {"rendering", "cli"},
    "matplotlib": {"rendering"},
    "scipy": {"core"},
    "openpyxl": {"tabular"},
    "polars": {"tabular", "commands"},
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.stem.startswith("__")
}


def walk_module(module):
    return ast.walk(ast.parse(MODULES[module].read_text("utf-8")))


def iter_imports(module):
    """Yield every module that `module` imports, lazily or not."""
    for node in walk_module(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_imports_follow_layer_order():
    for module in MODULES:
        layer = module.split(".")[1]
        for library, subpackage, *_ in (f"{name}.".split(".") for name in iter_imports(module)):
            if library == "bayescli" and subpackage:
                assert LAYERS.index(subpackage) <= LAYERS.index(layer), module
            assert layer in LIBRARY_USERS.get(library, {layer}), module
            assert not subpackage.startswith("_"), module


def test_no_import_cycles():
    graph = {module: set(iter_imports(module)) & MODULES.keys() for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()


def test_commands_import_no_presentation_type():
    for name in QUESTIONS:
        imports = iter_imports(f"bayescli.commands.{name}")
        assert not [module for module in imports if module.startswith("bayescli.rendering")]


def test_imports_are_at_module_level():
    for module in MODULES:
        for function in walk_module(module):
            if isinstance(function, ast.FunctionDef):
                imports = ast.Import | ast.ImportFrom
                assert not any(isinstance(node, imports) for node in ast.walk(function)), module


def test_one_posterior_loads_at_most_forty_modules():
    script = (
        "import atexit, sys; from bayescli.__main__ import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, "2%", "95%", "5%"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert 10 < sum(name.startswith("bayescli") for name in modules) <= 40
    assert "pydantic" not in modules


def test_every_class_has_a_docstring():
    for module in MODULES.keys() - {"bayescli.keywords"}:  # which is generated
        for node in walk_module(module):
            assert not isinstance(node, ast.ClassDef) or ast.get_docstring(node), (
                module,
                node.name,
            )


def test_public_class_names_are_unique():
    classes = (
        node for module in MODULES for node in walk_module(module) if type(node) is ast.ClassDef
    )
    uses = Counter(node.name for node in classes if not node.name.startswith("_"))
    # The keyword types are named after the commands.
    assert {name for name in uses if uses[name] > 1} <= {name.title() for name in QUESTIONS}
