"""What differs between the libraries: entry points, routes and linker scripts."""

from __future__ import annotations

import json

from ..plan import FORWARD, Export, Library, Treatment
from ..registry import Registry
from .entries import Entries
from .slots import slot_name

SHIM_API = (
    "cudnnshimGetLevel",
    "cudnnshimProbe",
    "cudnnshimGetCrashReport",
    "cudnnshimShare",
    "cudnnshimWasCalled",
)


def version_script(library: Library) -> str:
    def listed(names: tuple[str, ...]) -> str:
        return "".join(f"    {name};\n" for name in names)

    return (
        f"libcudnn.so.{library.level} {{\n  global:\n{listed(tuple(library.exports))}"
        f"  local:\n    *;\n}};\nCUDNNSHIM_1 {{\n  global:\n{listed(SHIM_API)}}};\n"
    )


def module_definition(library: Library) -> str:
    return "EXPORTS\n" + "".join(f"    {name}\n" for name in (*library.exports, *SHIM_API))


def forwarding_definition(library: Library, target: str) -> str:
    """For a DLL whose exports are all those of the DLL named `target`."""
    names = (*library.exports, *SHIM_API)
    return "EXPORTS\n" + "".join(f"    {name} = {target}.{name}\n" for name in names)


def _route(treatment: Treatment) -> str:
    if treatment.kind in ("adapt", "own"):
        return f"Route::{treatment.kind}(&adapters::{treatment.detail})"
    return f"Route::{treatment.kind}({json.dumps(treatment.detail)})"


def _route_case(export: Export, entry: str) -> str:
    special = {backend: t for backend, t in export.treatments.items() if t != FORWARD}
    if not special and not export.watchers:
        return ""
    if universal := [t for t in special.values() if t.is_universal]:
        return f"    case fn::{entry}::info.id: return {_route(universal[0])};\n"
    tests = "".join(f"      if (backend == {b}) return {_route(t)};\n" for b, t in special.items())
    in_graph_api = str(entry.startswith("cudnnBackend")).lower()
    tests += "".join(
        f"      if (backend == {b} && adapters::hides_known_faults({in_graph_api}))"
        f" return {_route(Treatment('adapt', adapter))};\n"
        for b, adapter in export.watchers.items()
    )
    return f"    case fn::{entry}::info.id:\n{tests}      break;\n"


def library_source(registry: Registry, entries: Entries, library: Library) -> str:
    routes, bodies = [], []
    for name, export in library.exports.items():
        entry = entries.name_of(export.function)
        routes.append(_route_case(export, entry))
        bodies.append(
            f"CUDNNSHIM_EXPORT {export.function} {{\n"
            f"  CUDNNSHIM_JUMP({slot_name(entry)}, {name}, ({export.function.arguments}));\n}}\n"
        )
    release = ", ".join(map(str, registry.api(library.level).version))
    # Defining the entry points against the public header lets the compiler check that header.
    header = "cudnnshim.h" if library.extended else "cudnn.h"
    return f"""#include "registry/adapters.h"
#include "registry/slots.h"
#include "shim/call/export.h"
#include "shim/call/route.h"

namespace cudnnshim {{

Version level_release() {{ return {{{release}}}; }}

Route level_route(int function, [[maybe_unused]] int backend) {{
  switch (function) {{
{"".join(routes)}    default: break;
  }}
  return Route::forward();
}}

}}  // namespace cudnnshim

#define CUDNNSHIM_NO_CUDA_HEADERS
#ifdef __ELF__
#pragma GCC visibility push(default)
#endif
#include "cudnn.h"
#include "{header}"

extern "C" {{

{"".join(bodies)}
}}
"""
