"""Flattening structural Verilog."""

from collections import Counter

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.netlist.structure import (
    MAX_NESTING,
    ONE,
    UNKNOWN,
    ZERO,
    Bit,
    Instance,
    Module,
    parse_modules,
)

MAX_FLAT_SIZE = 2_000_000  # instances and assigned bits


def flat_module(text: str, source: str) -> Module:
    """The one module that no other instantiates, with the others' contents moved into it."""
    parsed = parse_modules(text, source)
    modules = {module.name: module for module in parsed}
    if len(modules) < len(parsed):
        ((name, _),) = Counter(module.name for module in parsed).most_common(1)
        raise InputError(f"{source} defines the module {name} twice.")
    used = {instance.cell for module in parsed for instance in module.instances}
    tops = [module for module in parsed if module.name not in used]
    if len(tops) != 1:
        names = ", ".join(module.name for module in tops[:10]) or "none"
        raise InputError(f"{source} must have one top module, but has: {names}.")
    if len(modules) == 1:
        return tops[0]
    if _size(tops[0], modules, {}, 0) > MAX_FLAT_SIZE:
        raise InputError(f"{source} flattens to more than {MAX_FLAT_SIZE} cells and assigns.")
    flat = Module(source, tops[0].name, tops[0].ports)
    _expand(flat, tops[0], modules, "")
    return flat


def _size(module: Module, modules: dict[str, Module], known: dict[str, int], depth: int) -> int:
    if depth > MAX_NESTING:
        raise InputError(f"{module.source}: modules are nested more than {MAX_NESTING} deep.")
    if module.name not in known:
        children = [modules[each.cell] for each in module.instances if each.cell in modules]
        own = len(module.instances) + len(module.assigns) + sum(len(p.bits) for p in module.ports)
        known[module.name] = own + sum(_size(c, modules, known, depth + 1) for c in children)
    return known[module.name]


def _scoped(scope: str, bit: Bit) -> Bit:
    return bit if bit in (ZERO, ONE, UNKNOWN) else Bit(scope + bit.wire, bit.place)


def _expand(flat: Module, module: Module, modules: dict[str, Module], scope: str) -> None:
    """A scope holds a space, which keeps its names apart from any escaped name."""
    flat.assigns += [(_scoped(scope, a), _scoped(scope, b)) for a, b in module.assigns]
    for cell, name, pins in module.instances:
        outer = {pin: [_scoped(scope, bit) for bit in bits] for pin, bits in pins.items()}
        instance = Instance(cell, scope + name, outer)
        if cell in modules:
            _connect(flat, instance, modules[cell], f"{instance.name} / ")
            _expand(flat, modules[cell], modules, f"{instance.name} / ")
        else:
            flat.instances.append(instance)


def _connect(flat: Module, instance: Instance, child: Module, scope: str) -> None:
    ports = {port.name: port for port in child.ports}
    for pin, outer in instance.pins.items():
        where = f"{flat.source}: {instance.name} ({child.name})"
        if pin not in ports:
            raise InputError(f"{where} has no port {pin}. {did_you_mean(pin, ports)}")
        inner = [_scoped(scope, bit) for bit in ports[pin].bits]
        if len(inner) != len(outer):
            raise InputError(f"{where}: port {pin} has {len(inner)} bits, not {len(outer)}.")
        sides = (outer, inner) if ports[pin].direction == "output" else (inner, outer)
        flat.assigns += zip(*sides, strict=True)
