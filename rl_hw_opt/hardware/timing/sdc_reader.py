"""Reading an SDC file. What we do not honour is listed, and never applied in part unnamed."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from rl_hw_opt.errors import did_you_mean
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.tcl.expression import is_true, number
from rl_hw_opt.hardware.tcl.interpreter import Interpreter
from rl_hw_opt.hardware.tcl.syntax import TclError
from rl_hw_opt.hardware.timing.constraints import (
    Clock,
    Constraints,
    Ignored,
    PathException,
    Points,
    PortDelay,
    Ports,
)
from rl_hw_opt.hardware.timing.sdc_arguments import Arguments, NotHonoured
from rl_hw_opt.hardware.timing.sdc_objects import (
    CLOCK,
    CLOCK_PIN,
    DATA_PIN,
    DESIGN,
    LIBRARY_CELL,
    OPAQUE,
    OUTPUT_PIN,
    PORT,
    REGISTER,
    Item,
    Objects,
)

_TOOL_COMMAND = re.compile(r"(set|unset|reset|create|remove|group|define|report|check)_\w+")
_UNIT = re.compile(r"\s*([0-9.]+(?:e[-+]?[0-9]+)?)?\s*([munpf]?)([sf])\s*", re.IGNORECASE)
_EXPONENTS = {"": 0, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_EDGES = ("-rise", "-fall")
_PARTIAL_PATHS = "-through -rise_through -fall_through -rise_from -fall_from -rise_to -fall_to"

_Delays = dict[str, dict[tuple[str, str], float]]  # by bit, then by clock and edge


def read_sdc(
    path: Path | str, ports: Ports, registers: Iterable[str], library: Library
) -> Constraints:
    """`registers` are instance names, such as `u_core.acc[3]`. Raises `InputError`."""
    reader = _Reader(Objects(ports, registers, library), library)
    reader.run_file(Path(path))
    return reader.constraints()


class _Reader(Interpreter):
    def __init__(self, objects: Objects, library: Library) -> None:
        super().__init__()
        self.objects, self.clocks, self.library = objects, objects.clocks, library
        self.load_unit = library.capacitance_unit
        self.input_delays: _Delays = defaultdict(dict)
        self.output_delays: _Delays = defaultdict(dict)
        self.driving_cells: dict[str, str] = {}
        self.loads = defaultdict[str, dict[tuple[bool, str], float]](dict)  # wire or not, and edge
        self.exceptions: dict[tuple[bool, Points | None, Points | None], PathException] = {}
        self.dont_use: dict[str, None] = {}
        self.max_fanout: int | None = None
        self.ignored: dict[Ignored, None] = {}
        self.command = ""
        self.honoured: dict[str, Callable[[list[str]], None]] = {
            "set_units": self._set_units,
            "create_clock": self._create_clock,
            "create_generated_clock": self._create_generated_clock,
            "set_clock_uncertainty": self._set_clock_uncertainty,
            "set_clock_groups": self._set_clock_groups,
            "set_input_delay": lambda words: self._set_delay(words, self.input_delays, "output"),
            "set_output_delay": lambda words: self._set_delay(words, self.output_delays, "input"),
            "set_driving_cell": self._set_driving_cell,
            "set_load": self._set_load,
            "set_false_path": lambda words: self._set_exception(words, false=True),
            "set_multicycle_path": lambda words: self._set_exception(words, false=False),
            "set_dont_use": self._set_dont_use,
            "set_max_fanout": self._set_max_fanout,
        }

    def constraints(self) -> Constraints:
        clock_ports = {clock.port for clock in self.clocks.values()}
        inputs = {bit: each for bit, each in self.input_delays.items() if bit not in clock_ports}
        loads = {
            bit: max(sum(v for (_, e), v in parts.items() if e == edge) for edge in _EDGES)
            for bit, parts in self.loads.items()
        }
        return Constraints(
            clocks=tuple(self.clocks.values()),
            input_delays=self._latest(inputs),
            output_delays=self._latest(self.output_delays),
            driving_cells=self.driving_cells,
            loads=loads,
            exceptions=tuple(self.exceptions.values()),
            dont_use=tuple(self.dont_use),
            max_fanout=self.max_fanout,
            ignored=tuple(self.ignored),
        )

    def _latest(self, delays: _Delays) -> dict[str, tuple[PortDelay, ...]]:
        """For each clock, the later of the two edges."""
        result = {}
        for bit, values in delays.items():
            latest = {
                clock: values[clock, edge] for clock, edge in sorted(values, key=values.__getitem__)
            }
            if found := [PortDelay(name, latest[name]) for name in self.clocks if name in latest]:
                result[bit] = tuple(found)
        return result

    def unknown(self, words: list[str]) -> str:
        name, *arguments = words
        if query := self.objects.queries.get(name) or self.objects.queries.get(f"{name}s"):
            return query(arguments)
        if not arguments and re.fullmatch(r"[0-9:*?]+", name):
            return f"[{name}]"  # a bus's subscript, which Tcl took for a command
        if re.fullmatch(r"(get|all)_\w+", name):
            return self.objects.handles([Item(OPAQUE, name)])
        if not _TOOL_COMMAND.fullmatch(name):
            return super().unknown(words)
        self.command = name
        try:
            if name not in self.honoured:
                raise NotHonoured("")
            self.honoured[name](arguments)
        except NotHonoured as reason:
            self._note(str(reason))
        except TclError as error:
            raise TclError(f"{name}: {error}") from None
        return ""

    def caught(self, error: TclError) -> None:
        self.ignored[Ignored(f"the rest of a catch, since {error}", error.where)] = None

    def _note(self, part: str) -> None:
        self.ignored[Ignored(f"{self.command} {part}".strip(), self.where)] = None

    def _items(self, text: str, wanted: Iterable[str], *named: str) -> list[Item]:
        """The items of the `wanted` kinds. A plain name is looked up among the `named` kinds."""
        items, kinds = self.objects.resolve(text, *named), set(wanted)
        self.objects.check_found(items)
        kept = [item for item in items if item.kind in kinds]
        # `reg/*` has pins at which paths neither start nor end.
        covered = {item.name for item in kept if item.kind not in (PORT, CLOCK)}
        others = [i for i in items if i.kind not in kinds and i.name not in covered]
        reasons = [f"on {i.name}" if i.kind == OPAQUE else f"on a {i.kind}" for i in others]
        if not kept:
            raise NotHonoured(reasons[0] if reasons else "on an empty collection")
        for reason in reasons:
            self._note(reason)
        return kept

    def _names(self, text: str, kind: str) -> list[str]:
        return [item.name for item in self._items(text, [kind], kind)]

    def _bits(self, text: str, excluded: str) -> list[str]:
        bits = self._names(text, PORT)
        if len(kept := [b for b in bits if self.objects.directions[b] != excluded]) < len(bits):
            self._note(f"on an {excluded}")
        return kept

    def _clock(self, text: str) -> Clock:
        if len(names := self._names(text, CLOCK)) != 1 or names[0] not in self.clocks:
            raise TclError(f"expected one clock, but found: {', '.join(names)}")
        return self.clocks[names[0]]

    def _time(self, text: str) -> float:
        return round(_finite(text) * self.objects.time_unit, 9)

    def _set_units(self, words: list[str]) -> None:
        arguments = Arguments(
            words, "", "-time -capacitance -resistance -voltage -current -power -distance"
        )
        if "-time" in arguments:
            self.objects.time_unit = _unit(arguments["-time"], "s", -9)
        if "-capacitance" in arguments:
            self.load_unit = _unit(arguments["-capacitance"], "f", -15)

    def _create_clock(self, words: list[str]) -> None:
        arguments = Arguments(words, "-add", "-name -period -waveform -comment")
        if (period := self._time(arguments["-period"])) <= 0:
            raise TclError(f"the period is {arguments['-period']}, but must be above 0")
        if "-waveform" in arguments:
            edges = [self._time(edge) for edge in arguments["-waveform"].strip("{}").split()]
            if len(edges) != 2 or edges[0] or not math.isclose(edges[1], period / 2, rel_tol=1e-3):
                self._note("-waveform")
        self._define(arguments, period, None)

    def _create_generated_clock(self, words: list[str]) -> None:
        odd = "-multiply_by -duty_cycle -edges -edge_shift"
        keys = f"-name -source -master_clock -divide_by -comment {odd}"
        arguments = Arguments(words, "-add -invert -combinational", keys)
        try:
            arguments.pass_over(f"-invert {odd}")
            sources = self.objects.resolve(arguments["-source"], PORT, DATA_PIN)
            places = {item.name for item in sources}
            masters = [c for c in self.clocks.values() if {c.port, c.register} & places]
            if "-master_clock" in arguments:
                masters = [self._clock(arguments["-master_clock"])]
            if len(masters) != 1:
                raise NotHonoured("whose -source is not where one clock is defined")
            targets = self.objects.resolve(" ".join(arguments.rest), PORT, DATA_PIN)
            if not targets or any(item.kind not in (PORT, OUTPUT_PIN) for item in targets):
                raise NotHonoured("that is not at a port or a register's output")
            divisor = 1 if "-combinational" in arguments else _count(arguments["-divide_by"])
            self._define(arguments, round(masters[0].period * divisor, 9), masters[0].name)
        except NotHonoured:
            if "-name" in arguments:
                self.objects.opaque_clocks.add(arguments["-name"])
            raise

    def _define(self, arguments: Arguments, period: float, master: str | None) -> None:
        text = " ".join(arguments.rest)
        places = self._items(text, (PORT, OUTPUT_PIN), PORT, DATA_PIN) if text.strip() else []
        if len(places) > 1:
            self._note(f"on more than {places[0].name}")
        port, register = (
            places[0].name if places and places[0].kind == kind else None
            for kind in (PORT, OUTPUT_PIN)
        )
        name = places[0].name if places and "-name" not in arguments else str(arguments["-name"])
        if places and "-add" not in arguments:
            for old in [
                c for c in self.clocks.values() if (c.port, c.register) == (port, register)
            ]:
                del self.clocks[old.name]
        self.clocks[name] = Clock(name, period, port, 0.0, register, master)

    def _set_clock_uncertainty(self, words: list[str]) -> None:
        between = "-from -rise_from -fall_from -to -rise_to -fall_to"
        arguments = Arguments(words, "-setup -hold -rise -fall", between)
        arguments.pass_over(between if "-setup" in arguments else f"-hold {between}")
        value, clocks = arguments.positional("a time", "clocks")
        for item in self._items(clocks, [CLOCK], CLOCK, PORT):
            clock = self._clock(self.objects.handles([item]))
            self.clocks[clock.name] = clock._replace(uncertainty=self._time(value))

    def _set_clock_groups(self, words: list[str]) -> None:
        flags = "-asynchronous -logically_exclusive -physically_exclusive -exclusive -allow_paths"
        arguments = Arguments(words, flags, "-name -group -comment")
        arguments.pass_over("-allow_paths")
        texts = arguments.options.get("-group") or [arguments["-group"]]
        groups = [frozenset(self._names(text, CLOCK)) for text in texts]
        if len(groups) == 1:
            groups.append(frozenset(self.clocks) - groups[0])
        for group in groups:
            if group and (others := frozenset().union(*groups) - group):
                self._add_exception(
                    PathException(None, Points(clocks=group), Points(clocks=others))
                )

    def _set_delay(self, words: list[str], delays: _Delays, excluded: str) -> None:
        flags = (
            "-max -min -rise -fall -add_delay -clock_fall -level_sensitive "
            "-network_latency_included -source_latency_included"
        )
        arguments = Arguments(words, flags, "-clock -reference_pin")
        arguments.pass_over("-clock_fall -level_sensitive -reference_pin" + _only_min(arguments))
        value, ports = arguments.positional("a delay", "ports")
        if "-clock" not in arguments and len(self.clocks) != 1:
            raise NotHonoured("without -clock")
        clock = self._clock(arguments.options.get("-clock", ["*"])[-1]).name
        time = self._time(value)
        for bit in self._bits(ports, excluded):
            if "-add_delay" not in arguments:
                delays[bit] = {key: old for key, old in delays[bit].items() if key[0] == clock}
            for edge in _edges(arguments):
                old = delays[bit].get((clock, edge), time)
                delays[bit][clock, edge] = max(old, time) if "-add_delay" in arguments else time

    def _set_driving_cell(self, words: list[str]) -> None:
        tuning = "-input_transition_rise -input_transition_fall -multiply_by"
        keys = f"-lib_cell -cell -library -pin -from_pin -clock {tuning}"
        arguments = Arguments(words, "-max -min -rise -fall -no_design_rule -dont_scale", keys)
        arguments.pass_over(_only_min(arguments))
        cell = self._names(
            arguments["-cell" if "-cell" in arguments else "-lib_cell"], LIBRARY_CELL
        )[0]
        index = self.library.index.get(cell)
        if index is None or len(self.library.cells[index].inputs) != 1:
            raise NotHonoured(f"with {cell}, which is not a buffer or an inverter")
        for option in (*tuning.split(), *_EDGES):
            if option in arguments and (option in _EDGES or number(arguments[option])):
                self._note(option)
        (ports,) = arguments.positional("ports")
        self.driving_cells.update(dict.fromkeys(self._bits(ports, "output"), cell))

    def _set_load(self, words: list[str]) -> None:
        arguments = Arguments(
            words, "-max -min -rise -fall -pin_load -wire_load -subtract_pin_load"
        )
        arguments.pass_over(_only_min(arguments))
        value, ports = arguments.positional("a load", "ports")
        if (load := round(_finite(value) * self.load_unit, 9)) < 0:
            raise TclError(f"the load is {value}, but must be 0 or more")
        for bit in self._names(ports, PORT):
            self.loads[bit].update(
                {("-wire_load" in arguments, e): load for e in _edges(arguments)}
            )

    def _set_exception(self, words: list[str], false: bool) -> None:
        flags = "-setup -hold -rise -fall -start -end -reset_path"
        arguments = Arguments(words, flags, f"-from -to -comment {_PARTIAL_PATHS}")
        arguments.pass_over(_PARTIAL_PATHS + " -hold" * ("-setup" not in arguments))
        if len(_edges(arguments)) == 1:
            raise NotHonoured(_edges(arguments)[0])
        if "-reset_path" in arguments:
            self._note("-reset_path")
        counts = arguments.positional(*[] if false else ["a number of cycles"])
        start = self._points(arguments, "-from", (CLOCK_PIN, OUTPUT_PIN))
        end = self._points(arguments, "-to", (DATA_PIN,))
        if not start and not end:
            raise TclError("give -from or -to")
        cycles = _count(counts[0]) if counts else None
        self._add_exception(PathException(cycles, start, end, "-start" in arguments))

    def _points(self, arguments: Arguments, option: str, pins: tuple[str, ...]) -> Points | None:
        if option not in arguments:
            return None
        text = " ".join(arguments.options[option])
        items = self._items(text, (PORT, CLOCK, REGISTER, *pins), CLOCK, PORT, REGISTER, DATA_PIN)
        kinds = (PORT,), (REGISTER, *pins), (CLOCK,)
        return Points(*(frozenset(i.name for i in items if i.kind in each) for each in kinds))

    def _add_exception(self, exception: PathException) -> None:
        """It replaces an earlier one of its kind on the same points."""
        key = exception.cycles is None, exception.start, exception.end
        self.exceptions.pop(key, None)
        self.exceptions[key] = exception

    def _set_dont_use(self, words: list[str]) -> None:
        rest = Arguments(words, "-power").rest
        banned = is_true(rest.pop()) if rest[-1:] in (["true"], ["false"]) else True
        for cell in self._names(" ".join(rest), LIBRARY_CELL):
            self.dont_use[cell] = None
            if not banned:
                del self.dont_use[cell]

    def _set_max_fanout(self, words: list[str]) -> None:
        limit, objects = Arguments(words).positional("a limit", "the design")
        if objects.startswith("_object_") or objects.strip("{}") in self.objects.directions:
            self._items(objects, [DESIGN], PORT)
        self.max_fanout = _count(limit)


def _only_min(arguments: Arguments) -> str:
    """Hold times are not our concern."""
    return "" if "-max" in arguments else " -min"


def _edges(arguments: Arguments) -> list[str]:
    return [edge for edge in _EDGES if edge in arguments] or list(_EDGES)


def _finite(text: str) -> float:
    if not abs(value := number(text)) < 1e15:
        raise TclError(f"{text[:40]} is too large")
    return value


def _count(text: str) -> int:
    if (value := _finite(text)) < 1 or value != int(value):
        raise TclError(f"expected a whole number of 1 or more, but found {text}")
    return int(value)


def _unit(text: str, symbol: str, exponent: int) -> float:
    """Such as `1.0ps`, as a multiple of 10 ** `exponent` seconds or farads."""
    match = _UNIT.fullmatch(text)
    if not match or match[3].lower() != symbol or not (size := _finite(match[1] or "1")):
        usual = ("ns", "ps") if symbol == "s" else ("pF", "fF")
        raise TclError(f"'{text}' is not a unit. {did_you_mean(text, usual)}")
    return size * 10.0 ** (_EXPONENTS[match[2].lower()] - exponent)
