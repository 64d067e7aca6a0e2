"""The public C headers: each level's `cudnn.h` and its way into a build, and `cudnnshim.h`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from string import Template

from ..declarations import Api, Constant, Enumerator, declare
from ..plan import NEWEST, Library
from ..registry import LEVELS, Registry

TEMPLATES = Path(__file__).parent.parent / "templates"

# Programs include these by name, cudnn-frontend among them.
SUB_HEADERS = {
    8: (
        "backend",
        *(f"{part}_{use}" for part in ("ops", "cnn", "adv") for use in ("infer", "train")),
    ),
    9: ("backend", "graph", "ops", "cnn", "adv", "subquadratic_ops", "gnn_ops"),
}

STATUS_MACROS = """
#define CUDNN_STATUS_CATEGORY(status) ((status) - (status) % 1000)
#define CUDNN_STATUS_SPECIFIC_ERROR(status) ((status) % 1000)
#define CUDNN_STATUS_FULL_ERROR_CODE(category, detail) ((cudnnStatus_t)((int)(category) + (detail)))
"""


def _fill(template: str, **values: object) -> str:
    return Template((TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)


def enum_body(members: list[Enumerator]) -> str:
    return "{\n" + ",\n".join(f"    {member}" for member in members) + "\n}"


def _defines(constants: list[Constant]) -> str:
    return "".join(f"#define {constant.name} {constant.value}\n" for constant in constants)


def _declarations(api: Api) -> str:
    enums = [f"typedef enum {enum_body(members)} {name};\n" for name, members in api.enums.items()]
    typedefs = [f"typedef {typedef};" for typedef in api.typedefs.values()]
    functions = [
        f"{declare(f.result, 'CUDNNWINAPI')} {f.name}({f.parameter_list});"
        for f in api.functions.values()
    ]
    return "\n".join([*enums, *typedefs, "", *functions])


def level_headers(registry: Registry, level: int) -> dict[str, str]:
    api = registry.api(level)
    constants = _defines(list(api.constants.values())) + (STATUS_MACROS if level >= 9 else "")
    # Build scripts grep the version out of either file, so both spell it out.
    version = [api.constants[f"CUDNN_{n}"] for n in ("MAJOR", "MINOR", "PATCHLEVEL", "VERSION")]
    declarations = _declarations(api)
    cuda_headers = ["cuda_runtime.h"]
    # The CUDA of the levels that do without it has no such file.
    if "libraryPropertyType" in declarations:
        cuda_headers.append("library_types.h")
    return {
        "cudnn.h": _fill(
            "cudnn.h.in",
            level=level,
            cuda_includes="\n".join(f"#include <{name}>" for name in cuda_headers),
            constants=constants,
            declarations=declarations,
        ),
        "cudnn_version.h": _defines(version),
        **{f"cudnn_{name}.h": '#include "cudnn.h"\n' for name in SUB_HEADERS.get(level, ())},
    }


def cmake_files(headers: Iterable[str]) -> dict[str, str]:
    """What `cudnnshim flags --cmake` names, for a level with those headers."""
    return {
        "use.cmake": (TEMPLATES / "use.cmake").read_text(encoding="utf-8"),
        **{f"first/{name}": f'#include "../../include/{name}"\n' for name in headers},
    }


def _removed_api(registry: Registry, extended: Library) -> Api:
    everything, current = registry.newest_api(), registry.api(NEWEST)
    functions = {n: e.function for n, e in extended.exports.items() if e.declared_at != NEWEST}
    typedefs = {n: t for n, t in everything.typedefs.items() if n not in current.typedefs}
    declared = current.enums.keys() | typedefs.keys()
    enumerators = {n: e for n, e in everything.enumerators.items() if e.enum not in declared}
    return Api(functions, enumerators, typedefs, {})


def shim_header(registry: Registry, extended: Library) -> str:
    mismatches = "\n".join(
        f"#elif CUDNN_MAJOR == {n}\n"
        f'#error "This cudnn.h is cuDNN {n}: link level {n}, with cudnnshim::v{n} '
        f'or -DCUDNNSHIM_LEVEL={n} -L PREFIX/lib/cudnnshim/v{n}/lib"'
        for n in LEVELS
    )
    declarations = _declarations(_removed_api(registry, extended))
    own_api = (TEMPLATES / "own_api.h").read_text(encoding="utf-8")
    return _fill(
        "cudnnshim.h.in", mismatches=mismatches, own_api=own_api, declarations=declarations
    )
