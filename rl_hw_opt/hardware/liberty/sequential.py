"""From a Liberty `cell` group to a flip-flop or a latch."""

from collections.abc import Iterator
from itertools import product

from rl_hw_opt.hardware.liberty.boolean import truth_table, variable
from rl_hw_opt.hardware.liberty.cell import FALL, RISE, Reason, Table, worst_of
from rl_hw_opt.hardware.liberty.energy import leakage, light_energy
from rl_hw_opt.hardware.liberty.raw_cell import PassedOver, RawCell, related_pins
from rl_hw_opt.hardware.liberty.storage import FlipFlop, Latch, PinLevel, StorageOutput
from rl_hw_opt.hardware.liberty.syntax import Group

STATE_GROUPS = ("ff", "latch", "ff_bank", "latch_bank", "statetable")
_MAX_INPUTS = 8
_LEVELS = {"L": 0, "H": 1}


def read_sequential(cell: RawCell) -> FlipFlop | Latch:
    """Raises `PassedOver` for a cell that is not one D flip-flop or D latch with its timing."""
    states = [group for group in cell.group.groups if group.kind in STATE_GROUPS]
    if len(states) != 1 or states[0].kind not in ("ff", "latch") or len(cell.inputs) > _MAX_INPUTS:
        raise PassedOver(Reason.OTHER_STATE)
    try:
        return _Reader(cell, states[0]).read()
    except (KeyError, ValueError):  # an expression is missing, or is about a hidden node
        raise PassedOver(Reason.OTHER_STATE) from None


class _Reader:
    """Truth tables here are over the inputs, and then the first state variable."""

    def __init__(self, cell: RawCell, state: Group) -> None:
        self.cell, self.state, self.is_latch = cell, state, state.kind == "latch"
        self.variables = [*cell.inputs, state.name]
        self.ones = (1 << (1 << len(self.variables))) - 1
        self.held = self._variable(state.name)
        self.clock = self._literal(state.text("enable" if self.is_latch else "clocked_on"))
        self.clear, self.preset = (
            self._literal(state.text(key)) if state.text(key) else None
            for key in ("clear", "preset")
        )
        self.next = self._truth(state.text("data_in" if self.is_latch else "next_state"))
        self.data, self.extras, self.stores_inverse = self._find_data()

    def read(self) -> FlipFlop | Latch:
        cell, second_clock = self.cell, "enable_also" if self.is_latch else "clocked_on_also"
        if self.state.text(second_clock):
            raise PassedOver(Reason.OTHER_STATE)
        outputs = sorted(self._outputs(), key=lambda output: output.inverted)
        setups = {
            pin: (rise, fall)
            for pin in cell.inputs
            if (rise := self._check(pin, "setup", RISE))
            and (fall := self._check(pin, "setup", FALL))
        }
        if not outputs or self.data not in setups:
            raise PassedOver(Reason.UNTIMED)
        toggling = (cell.inputs[self.data], cell.outputs[outputs[0].pin])
        enable = self._enable()
        return (Latch if self.is_latch else FlipFlop)(
            name=cell.group.name,
            area=cell.group.number("area", 0),
            usable=not cell.barred(),
            clock=self.clock.pin,
            rising=bool(self.clock.level),
            data=self.data,
            clear=self.preset if self.stores_inverse else self.clear,
            preset=self.clear if self.stores_inverse else self.preset,
            extra_inputs=self.extras,
            enable=enable,
            scan=bool(self._scan_pins()) or len(self.extras) - bool(enable) >= 2,
            outputs=tuple(outputs),
            pin_caps={name: cell.capacitances(pin) for name, pin in cell.inputs.items()},
            setups=setups,
            recoveries={
                pin: table
                for pin, active in filter(None, (self.clear, self.preset))
                if (table := self._check(pin, "recovery", FALL if active else RISE))
            },
            max_slew=cell.max_slew(),
            leakage=leakage(cell, {}),
            clock_energy=2 * light_energy(cell, cell.inputs[self.clock.pin]),
            toggle_energy=sum(light_energy(cell, pin) for pin in toggling),
            voltage=cell.voltage(),
            thresholds=cell.corner.thresholds,
        )

    def _variable(self, name: str) -> int:
        return variable(self.variables.index(name), len(self.variables))

    def _truth(self, expression: str) -> int:
        inverse = dict.fromkeys(self.state.names[1:2], self.held ^ self.ones)
        return truth_table(expression, self.variables, inverse)

    def _where(self, levels: tuple[PinLevel, ...]) -> int:
        """The states in which each pin is at its level."""
        states = self.ones
        for pin, level in levels:
            states &= self._variable(pin) ^ (0 if level else self.ones)
        return states

    def _literal(self, expression: str) -> PinLevel:
        """The one pin that an expression is about, and the level that makes it true."""
        truth = self._truth(expression)
        for each in (PinLevel(pin, level) for pin in self.cell.inputs for level in (0, 1)):
            if truth == self._where((each,)):
                return each
        raise PassedOver(Reason.OTHER_STATE)

    def _scan_pins(self) -> set[str]:
        views = [self.cell.group, *self.cell.group.all("test_cell")]
        return {
            name
            for pin in (pin for view in views for pin in view.all("pin"))
            if "scan" in pin.text("signal_type") + pin.text("nextstate_type")
            for name in pin.names
        }

    def _find_data(self) -> tuple[str, tuple[PinLevel, ...], bool]:
        """The data pin, levels of the other inputs that let it in, and whether it is inverted.

        A scan input gets in just as the data does, so the library's marks decide. Without those,
        the data is what gets in with the most inputs low, and comes first by name.
        """
        controls = {each.pin for each in (self.clock, self.clear, self.preset) if each}
        pins = sorted(set(self.cell.inputs) - controls)
        scan, found = self._scan_pins(), []
        for data in pins:
            others = [pin for pin in pins if pin != data]
            marked = self.cell.inputs[data].text("nextstate_type") == "data"
            for levels in product((0, 1), repeat=len(others)):
                extras = tuple(map(PinLevel, others, levels))
                states = self._where(extras)
                if (differs := (self.next ^ self._variable(data)) & states) in (0, states):
                    rank = (not marked, data in scan, not data.upper().startswith("D"), sum(levels))
                    found.append((rank, data, extras, bool(differs)))
        if not found:
            raise PassedOver(Reason.OTHER_STATE)
        return min(found)[1:]

    def _enable(self) -> PinLevel | None:
        for each in self.extras:
            others = tuple(other for other in self.extras if other != each)
            disabled = self._where((*others, PinLevel(each.pin, 1 - each.level)))
            if not (self.next ^ self.held) & disabled:
                return each
        return None

    def _outputs(self) -> Iterator[StorageOutput]:
        """Those that show the state and are timed from the clock alone."""
        edge_type = "rising_edge" if self.clock.level else "falling_edge"
        for name, pin in self.cell.outputs.items():
            function = pin.text("function")
            if not function or (truth := self._truth(function)) not in (
                self.held,
                self.held ^ self.ones,
            ):
                continue
            timings = pin.all("timing")
            clocked = self._worst(pin, [t for t in timings if t.text("timing_type") == edge_type])
            if not clocked or any(self.cell.outputs.keys() & related_pins(t) for t in timings):
                continue
            (rise_delay, rise_slew), (fall_delay, fall_slew) = clocked
            yield StorageOutput(
                pin=name,
                inverted=(truth != self.held) != self.stores_inverse,
                when_both=self._when_both(function),
                delay=(rise_delay, fall_delay),
                slew=(rise_slew, fall_slew),
                max_load=self.cell.max_load(pin),
                max_fanout=self.cell.max_fanout(pin),
                through=self._worst(pin, [t for t in timings if self.data in related_pins(t)]),
            )

    def _when_both(self, function: str) -> int | None:
        """The two state variables need not be each other's inverse then."""
        levels = [_LEVELS.get(self.state.text(f"clear_preset_var{i}").upper()) for i in (1, 2)]
        pairs = zip(self.state.names, levels, strict=False)
        try:
            return truth_table(function, [], {n: level for n, level in pairs if level is not None})
        except KeyError:
            return None

    def _worst(self, pin: Group, timings: list[Group]) -> tuple[tuple[Table, Table], ...]:
        """By edge, the delay and slew under the worst condition. Empty if one is missing."""
        edges = []
        for edge in (RISE, FALL):
            pairs = [pair for t in timings if (pair := self.cell.delay_and_slew(pin, t, edge))]
            if not pairs:
                return ()
            edges.append((worst_of([d for d, _ in pairs]), worst_of([s for _, s in pairs])))
        return tuple(edges)

    def _check(self, pin: str, kind: str, edge: int) -> Table | None:
        """The worst such check against the clock. A latch's is against the edge that closes it."""
        timing_type = f"{kind}_{'rising' if self.clock.level != self.is_latch else 'falling'}"
        timings = self.cell.inputs[pin].all("timing")
        tables = [
            table
            for timing in timings
            if timing.text("timing_type") == timing_type
            and (table := self.cell.constraint(timing, edge))
        ]
        return worst_of(tables) if tables else None
