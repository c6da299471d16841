"""What SDC's queries find: ports, clocks, registers, their pins, and library cells.

As in other tools, a script sees a collection as a Tcl list of opaque handles.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rl_hw_opt.errors import did_you_mean
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.tcl.syntax import TclError, join_list
from rl_hw_opt.hardware.timing.constraints import Clock, Ports
from rl_hw_opt.hardware.timing.sdc_arguments import Arguments

PORT, CLOCK, REGISTER, LIBRARY_CELL, DESIGN = "port", "clock", "register", "library cell", "design"
DATA_PIN, CLOCK_PIN, OUTPUT_PIN = "data pin", "clock pin", "output pin"
# RTL has no gates or nets that a pattern could name. A command on an OPAQUE object is passed over.
# A MISSING one matched no register, which is an error only in a command that we honour.
OPAQUE, MISSING = "opaque", "missing"
_USUAL_PINS = {
    DATA_PIN: ("D", "next_state", "data_in"),
    CLOCK_PIN: ("CK", "CLK", "CP", "C", "clocked_on"),
    OUTPUT_PIN: ("Q", "QN", "Q_N"),
}
_HANDLE = re.compile(r"_object_([0-9]+)")
_SPAN = re.compile(r"(.*)\[([0-9]{1,4}):([0-9]{1,4})\](.*)")
_COMPARISON = re.compile(r"""\s*@?(\w+)\s*(==|!=|=~|!~)\s*"?([^\s"()]*)"?\s*""")


class Item(NamedTuple):
    kind: str
    name: str  # A pin has its register's name. An opaque or missing item describes itself.


class Objects:
    def __init__(self, ports: Ports, registers: Iterable[str], library: Library) -> None:
        self.clocks: dict[str, Clock] = {}
        self.time_unit = library.time_unit  # ns, until `set_units` says otherwise
        self.opaque_clocks: set[str] = set()
        self.directions = {bit: direction for direction, bits in ports.values() for bit in bits}
        self._ports = {name: list(bits) for name, (_, bits) in ports.items()}
        self._ports.update({bit: [bit] for bit in self.directions})
        self._registers = {name.replace("/", "."): [name] for name in registers}
        self._aliases = defaultdict[str, list[str]](list)
        for name, (register,) in self._registers.items():
            for alias in _other_spellings(name):
                self._aliases[alias].append(register)
        self._cells = {name: [name] for name in (*library.index, *sorted(library.passed_over))}
        self._pins = {pin: [kind] for kind, pins in _USUAL_PINS.items() for pin in pins}
        for flop in library.flip_flops:
            self._pins |= {
                flop.data: [DATA_PIN],
                flop.clock: [CLOCK_PIN],
                flop.output: [OUTPUT_PIN],
            }
        self._found: dict[tuple[str, str, int], set[Item]] = {}
        self._items: list[Item] = []
        self._numbers: dict[Item, int] = {}
        self.queries: dict[str, Callable[[list[str]], str]] = {
            "all_inputs": lambda words: self._all_ports(words, "output"),
            "all_outputs": lambda words: self._all_ports(words, "input"),
            "all_clocks": lambda _: self._get(["-quiet"], CLOCK),
            "all_registers": self._all_registers,
            "current_design": lambda _: self.handles([Item(DESIGN, "")]),
            "get_designs": lambda _: self.handles([Item(DESIGN, "")]),
            "get_ports": lambda words: self._get(words, PORT),
            "get_clocks": lambda words: self._get(words, CLOCK),
            "get_cells": lambda words: self._get(words, REGISTER),
            "get_pins": lambda words: self._get(words, DATA_PIN),
            "get_lib_cells": lambda words: self._get(words, LIBRARY_CELL),
            "remove_from_collection": self._remove,
            "add_to_collection": self._add,
            "filter_collection": self._filter_collection,
            "sizeof_collection": lambda words: str(len(self.resolve(" ".join(words), PORT))),
            **dict.fromkeys(("get_name", "get_full_name", "get_object_name"), self._names),
            **dict.fromkeys(("get_property", "get_attribute"), self._get_property),
        }

    def handles(self, items: Iterable[Item]) -> str:
        unique = list(dict.fromkeys(items))
        for item in unique:
            if item not in self._numbers:
                self._numbers[item] = len(self._items)
                self._items.append(item)
        return " ".join(f"_object_{self._numbers[item]}" for item in unique)

    def resolve(self, text: str, *kinds: str) -> list[Item]:
        """The items of a collection. A plain name is of the first of `kinds` that has it."""
        items = []
        for word in _leaves(text):
            if (item := self._item(word)) is not None:
                items.append(item)
            elif found := next(filter(None, (self._find(word, kind) for kind in kinds)), None):
                items += found
            else:
                raise self._no_match(word, kinds)
        return items

    def _item(self, word: str) -> Item | None:
        match = _HANDLE.fullmatch(word)
        return self._items[int(match[1])] if match and int(match[1]) < len(self._items) else None

    def _no_match(self, pattern: str, kinds: Sequence[str]) -> TclError:
        tables: dict[str, Iterable[str]] = {
            PORT: self._ports,
            CLOCK: self.clocks,
            LIBRARY_CELL: self._cells,
        }
        known = [name for kind in kinds for name in tables.get(kind, self._registers)]
        nouns = dict.fromkeys(REGISTER if kind == DATA_PIN else kind for kind in kinds)
        hint = did_you_mean(pattern, known[:5000]) if known else ""
        return TclError(f"'{pattern}' matches no {' or '.join(nouns)}. {hint}".strip())

    def _find(self, pattern: str, kind: str, options: Sequence[str] = ()) -> list[Item]:
        if "-regexp" not in options:
            pattern = pattern.replace("\\", "")
            if span := _SPAN.fullmatch(pattern):
                low, high = sorted((int(span[2]), int(span[3])))
                bits = [
                    self._find(f"{span[1]}[{i}]{span[4]}", kind, options)
                    for i in range(low, high + 1)
                ]
                return [item for bit in bits for item in bit] if all(bits) else []
        if kind == DATA_PIN:
            return self._find_pins(pattern, options)
        if kind == CLOCK:
            table = {name: [name] for name in (*self.clocks, *sorted(self.opaque_clocks))}
            return [
                Item(CLOCK, name) if name in self.clocks else Item(OPAQUE, f"the clock {name}")
                for name in _look_up(pattern, table, options)
            ]
        if kind == REGISTER:
            # Yosys ends a flip-flop's name with its type.
            pattern = re.sub(r"\$_\w*DFF\w*_$", "", pattern.replace("/", "."))
            names = _look_up(pattern, self._registers, options)
            names = names or _look_up(pattern, self._aliases, options)
        elif kind == LIBRARY_CELL:
            names = _look_up(pattern.rpartition("/")[2], self._cells, options)
        else:
            names = _look_up(pattern, self._ports, options)
        return [Item(kind, name) for name in names]

    def _find_pins(self, pattern: str, options: Sequence[str]) -> list[Item]:
        owner, slash, pin = pattern.rpartition("/")
        if not slash and pattern.endswith("*"):
            owner, pin = pattern, "*"
        registers = self._find(owner, REGISTER, options) if owner else []
        if registers and not (kinds := _look_up(pin, self._pins, options)):
            return [Item(OPAQUE, f"the pin {pin}")]  # such as a reset
        return [Item(kind, register.name) for register in registers for kind in kinds]

    def _get(self, words: list[str], kind: str) -> str:
        flags = "-quiet -regexp -nocase -hierarchical -include_generated_clocks -leaf"
        arguments = Arguments(words, flags, "-filter -of_objects -hsc")
        items = []
        if "-of_objects" in arguments:
            items = self._related(arguments["-of_objects"], kind)
        elif not arguments.rest:
            items = self._find("*", kind)
        for word in (leaf for each in arguments.rest for leaf in _leaves(each)):
            item = self._item(word)
            found = [item] if item else self._find(word, kind, list(arguments.options))
            if not found and "-quiet" not in arguments:
                if kind not in (REGISTER, DATA_PIN):
                    raise self._no_match(word, [kind])
                found = [Item(MISSING, word)]
            items += found
        return self.handles(
            self._filter(items, arguments["-filter"]) if "-filter" in arguments else items
        )

    def _related(self, text: str, kind: str) -> list[Item]:
        kinds = {REGISTER: [REGISTER], DATA_PIN: list(_USUAL_PINS)}.get(kind)
        items = []
        for item in self.resolve(text, REGISTER, PORT):
            if kinds and item.kind in (REGISTER, *_USUAL_PINS):
                items += [Item(each, item.name) for each in kinds]
            else:
                items.append(item if item.kind == MISSING else Item(OPAQUE, "-of_objects"))
        return items

    def check_found(self, items: Iterable[Item]) -> None:
        for item in items:
            if item.kind == MISSING:
                raise self._no_match(item.name, [REGISTER])

    def _all_ports(self, words: list[str], excluded: str) -> str:
        arguments = Arguments(words, "-no_clocks -exclude_clock_ports", "-clock")
        if "-clock" in arguments:
            return self.handles([Item(OPAQUE, "ports chosen by -clock")])
        clocks = {clock.port for clock in self.clocks.values()} if arguments.options else set()
        bits = [bit for bit, direction in self.directions.items() if direction != excluded]
        return self.handles(Item(PORT, bit) for bit in bits if bit not in clocks)

    def _all_registers(self, words: list[str]) -> str:
        kinds = {
            "-cells": REGISTER,
            "-data_pins": DATA_PIN,
            "-clock_pins": CLOCK_PIN,
            "-output_pins": OUTPUT_PIN,
        }
        flags = " ".join([*kinds, "-edge_triggered -level_sensitive -async_pins -no_hierarchy"])
        options = Arguments(words, flags, "-clock -rise_clock -fall_clock").options
        if others := [each for each in options if each not in (*kinds, "-edge_triggered")]:
            return self.handles([Item(OPAQUE, f"all_registers {others[0]}")])
        chosen = [kinds[option] for option in options if option in kinds] or [REGISTER]
        return self.handles(Item(k, name) for (name,) in self._registers.values() for k in chosen)

    def _remove(self, words: list[str]) -> str:
        arguments = Arguments(words, "-intersect")
        base, others = arguments.positional("a collection", "what to remove")
        items = self.resolve(base, PORT)
        kinds = [DATA_PIN if each.kind in _USUAL_PINS else each.kind for each in items[:1]]
        removed = set(self.resolve(others, *kinds, PORT))
        if unknown := [item for item in removed if item.kind in (OPAQUE, MISSING)]:
            return self.handles(unknown)
        return self.handles(i for i in items if (i in removed) == ("-intersect" in arguments))

    def _add(self, words: list[str]) -> str:
        return self.handles(self.resolve(" ".join(Arguments(words, "-unique").rest), PORT))

    def _filter_collection(self, words: list[str]) -> str:
        items, condition = Arguments(words).positional("a collection", "a condition")
        return self.handles(self._filter(self.resolve(items, PORT), condition))

    def _filter(self, items: list[Item], condition: str) -> list[Item]:
        """Comparisons of properties, joined by && and ||."""
        choices = [
            [_COMPARISON.fullmatch(term) for term in choice.split("&&")]
            for choice in condition.split("||")
        ]
        kept = []
        for item in items:
            verdicts = [[term and self._holds(item, term) for term in terms] for terms in choices]
            if item.kind not in (OPAQUE, MISSING) and any(None in each for each in verdicts):
                return [Item(OPAQUE, f"-filter {condition.strip()}")]
            if item.kind in (OPAQUE, MISSING) or any(map(all, verdicts)):
                kept.append(item)
        return kept

    def _holds(self, item: Item, comparison: re.Match[str]) -> bool | None:
        name, relation, wanted = comparison.groups()
        if name in ("name", "full_name") and item.kind in (PORT, CLOCK, REGISTER, LIBRARY_CELL):
            return (item in self._find_once(wanted, item.kind)) == (relation[0] == "=")
        if (value := self._property(item, name)) is None:
            return None
        wanted = {"in": "input", "out": "output", "1": "true", "0": "false"}.get(wanted, wanted)
        return bool(_look_up(wanted, {value: [value]}, ())) == (relation[0] == "=")

    def _find_once(self, pattern: str, kind: str) -> set[Item]:
        key = pattern, kind, len(self.clocks)
        if key not in self._found:
            self._found[key] = set(self._find(pattern, kind))
        return self._found[key]

    def _property(self, item: Item, name: str) -> str | None:
        if name in ("direction", "port_direction", "pin_direction"):
            pins = {DATA_PIN: "input", CLOCK_PIN: "input", OUTPUT_PIN: "output"}
            return self.directions[item.name] if item.kind == PORT else pins.get(item.kind)
        if name in ("name", "full_name") and item.kind in (PORT, CLOCK, REGISTER, LIBRARY_CELL):
            return item.name
        if name == "period" and item.kind == CLOCK and item.name in self.clocks:
            return str(self.clocks[item.name].period / self.time_unit)
        return "true" if (name, item.kind) == ("is_sequential", REGISTER) else None

    def _get_property(self, words: list[str]) -> str:
        text, name = Arguments(words, "-quiet").positional("an object", "a property")
        items = self.resolve(text, CLOCK, PORT)
        self.check_found(items)
        values = [value for item in items if (value := self._property(item, name)) is not None]
        if len(values) < len(items):
            raise TclError(f"the property {name} of this object is not known before synthesis")
        return values[0] if len(values) == 1 else join_list(values)

    def _names(self, words: list[str]) -> str:
        return self._get_property([*words, "name"])


def _leaves(text: str) -> list[str]:
    """The words of a list of lists. As in OpenSTA, a backslash stays in its pattern."""
    return re.findall(r'[^\s{}"]+', text.replace("\\\n", " "))


def _other_spellings(register: str) -> set[str]:
    """How other synthesis tools would name `acc[3]`, and the whole of `acc`."""
    stem = re.sub(r"(\[-?[0-9]+\])*(_reg)?$", "", register)
    subscripts = register[len(stem) :].removesuffix("_reg")
    plain = subscripts.replace("[", "_").replace("]", "_")
    forms = (subscripts, f"_reg{subscripts}", f"{subscripts}_reg", f"_reg{plain}", "_reg", "")
    return {stem + form for form in forms}


def _look_up(pattern: str, table: dict[str, list[str]], options: Sequence[str]) -> list[str]:
    """Only * and ? are special in a pattern, so that a bus's brackets stand for themselves."""
    if "-regexp" not in options:
        if not {"*", "?"} & set(pattern) and not {"-nocase", "-hierarchical"} & set(options):
            return table.get(pattern, [])
        pattern = re.sub(r"(\\\*)+", ".*", re.escape(pattern)).replace(r"\?", ".")
    scope = r"(?:.*\.)?" if "-hierarchical" in options else ""
    try:
        regex = re.compile(f"{scope}(?:{pattern})", re.IGNORECASE if "-nocase" in options else 0)
    except re.error as error:
        raise TclError(f"'{pattern}' is not a regular expression: {error}") from None
    return list(
        dict.fromkeys(each for key in filter(regex.fullmatch, table) for each in table[key])
    )
