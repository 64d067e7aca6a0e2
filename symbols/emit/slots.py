"""A slot for each function, which all levels share, and the thunks that it can hold."""

from __future__ import annotations

from ..declarations import Function, without_const
from .entries import Entries

INTEGER_REGISTERS = 6


def slot_name(entry: str) -> str:
    return f"cudnnshim_slot_{entry}"


def _fast_thunk(entry: str, function: Function) -> str:
    is_float = [without_const(p.type) in ("float", "double") for p in function.parameters]
    floats = sum(is_float)
    integers = len(is_float) - floats
    in_registers = min(integers, INTEGER_REGISTERS)
    places = sum(1 << place for place, floating in enumerate(is_float) if floating)
    counts = f"{in_registers}, {floats}, {integers - in_registers}"
    return f"CUDNNSHIM_FAST_THUNK({entry}, {counts}, {places})"


def _general_thunk(entry: str, function: Function) -> str:
    # The second name is for the slot: casting the first would not be a constant.
    name = f"cudnnshim_general_{entry}"
    caller = "__builtin_return_address(0)"
    arguments = ", ".join((slot_name(entry), caller, *(p.name for p in function.parameters)))
    return (
        f'extern "C" {function.spelled(name)} {{\n'
        f"  return dispatch_typed<{function.result}>({arguments});\n}}\n"
        f'void untyped_{entry}() asm("{name}");'
    )


def slot_declarations(entries: Entries) -> list[str]:
    return [f'extern "C" Slot {slot_name(entry)};' for entry in entries.functions]


def slot_definitions(entries: Entries) -> list[str]:
    lines = []
    for entry, function in entries.functions.items():
        fast = "nullptr"
        if function.result == "cudnnStatus_t":
            lines.append(_fast_thunk(entry, function))
            fast = f"CUDNNSHIM_FAST_ENTRY({entry})"
        lines += [
            _general_thunk(entry, function),
            f"constinit Slot {slot_name(entry)}{{fn::{entry}::info, &untyped_{entry}, "
            f"&Packed<fn::{entry}::Type>::invoke, {fast}}};",
        ]
    listed = "".join(f"    &{slot_name(entry)},\n" for entry in entries.functions)
    return [
        *lines,
        "std::span<Slot* const> all_slots() {",
        f"  static constexpr Slot* slots[] = {{\n{listed}  }};\n  return slots;\n}}",
    ]
