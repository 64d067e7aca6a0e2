"""Reads the facts out of a `cudnn.h`. Needs a C compiler and pycparser, but no CUDA Toolkit."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path

from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

from .declarations import Api, Constant, Enumerator, Function, Parameter, Typedef
from .registry import RegistryError

CUDA_HEADERS = ("cuda_runtime.h", "cuda_runtime_api.h", "driver_types.h", "library_types.h")
CUDA_GUARD = "#define __LIBRARY_TYPES_H__\n"  # Without it, 7.6 declares a CUDA type itself.
SYSTEM_HEADERS = ("stddef.h", "stdint.h")
FOREIGN_TYPES = (
    "size_t",
    "int32_t",
    "int64_t",
    "uint32_t",
    "uint64_t",
    "cudaStream_t",
    "cudaGraph_t",
    "libraryPropertyType",
)

# The compiler, not this module, works out the values of enumerators and macros.
VALUE_PRINTER = r"""
#include "cudnn.h"
int printf(const char *, ...);
#define SHOW(x) printf(_Generic((x), double: "%#.17g\n", unsigned: "%uU\n", default: "%d\n"), x);
"""


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RegistryError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def _spell(node: c_ast.Node) -> str:
    text = " ".join(CGenerator().visit(node).split())
    return re.sub(r"\bunsigned(?! (int|long|char|short))", "unsigned int", text)


def _parameter(node: c_ast.Node) -> Parameter:
    text = re.sub(r"(\w+)\[\w*\]$", r"*\1", _spell(node))
    # A const on a value that is passed by copy is no part of the type.
    return Parameter.parse(text if "*" in text else text.removeprefix("const "))


def _function(node: c_ast.Decl) -> Function:
    listed = node.type.args.params if node.type.args else []
    parameters = tuple(_parameter(p) for p in listed if _spell(p) != "void")
    return Function(node.name, Parameter.parse(_spell(node).partition("(")[0]).type, parameters)


def _number(printed: str) -> str:
    return repr(float(printed)) if "." in printed else printed


def read_headers(include: Path) -> Api:
    header = include / "cudnn.h"
    if not header.is_file():
        raise RegistryError(f"{include} holds no cudnn.h")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for stand_in in CUDA_HEADERS + SYSTEM_HEADERS:
            (scratch / stand_in).touch()
        prelude = scratch / "prelude.h"
        prelude.write_text(CUDA_GUARD + "".join(f"typedef int {t};\n" for t in FOREIGN_TYPES))
        cc = ("cc", "-nostdinc", "-I", str(scratch), "-I", str(include), "-include", str(prelude))

        functions: dict[str, Function] = {}
        typedefs: dict[str, Typedef] = {}
        enum_of: dict[str, str] = {}
        for node in CParser().parse(_run(*cc, "-E", "-P", header)).ext:
            if not (getattr(node, "name", None) or "").startswith("cudnn"):
                continue
            if isinstance(node, c_ast.Decl):
                functions[node.name] = _function(node)
            elif isinstance(node.type.type, c_ast.Enum):
                enum_of |= {member.name: node.name for member in node.type.type.values.enumerators}
            else:
                typedefs[node.name] = Typedef(node.name, _spell(node).removeprefix("typedef "))

        macros = sorted(re.findall(r"#define (CUDNN_\w+) +\S", _run(*cc, "-E", "-dM", header)))
        shown = [*enum_of, *macros]
        source = scratch / "values.c"
        source.write_text(f"{VALUE_PRINTER}int main(void) {{ SHOW({') SHOW('.join(shown)}) }}\n")
        _run(*cc, source, "-o", scratch / "values")
        values = dict(zip(shown, _run(scratch / "values").split(), strict=True))

    return Api(
        functions,
        {n: Enumerator(n, enum, int(values[n].rstrip("U"))) for n, enum in enum_of.items()},
        typedefs,
        {n: Constant(n, _number(values[n])) for n in macros},
    )
