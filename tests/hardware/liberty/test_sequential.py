import pytest

from rl_hw_opt.hardware.liberty.cell import Reason
from tests.hardware import libraries
from tests.hardware.libraries import changed, check, flip_flop, generic, input_pin, save
from tests.hardware.netlists import osu035

BOTH = {"QN": "IQN", "Q": "IQ"}


@pytest.fixture
def read(tmp_path):
    return lambda text: save(tmp_path, generic(text, without="DFF|[A-HJ-MO-Z].*?"))


def test_the_flip_flops_and_the_latch_of_a_real_library():
    falling, plain, both = osu035().flip_flops
    assert [(each.name, each.rising, each.plain) for each in (falling, plain, both)] == [
        ("DFFNEGX1", False, False),
        ("DFFPOSX1", True, True),
        ("DFFSR", True, False),
    ]
    assert (both.clear, both.preset, both.tied) == (("R", 0), ("S", 0), {"R": 1, "S": 1})
    assert both.outputs[0].when_both == 0
    assert (set(both.pin_caps), set(both.recoveries)) == ({"CLK", "D", "R", "S"}, {"R", "S"})
    (latch,) = osu035().latches
    assert (latch.clock, latch.rising, latch.data, latch.output) == ("CLK", True, "D", "Q")
    assert len(latch.outputs[0].through) == 2


def test_clear_and_preset_are_about_the_value_loaded(read):
    """This state variable holds the inverse of D, so the library's preset is our clear."""
    state = 'next_state : "!D"; preset : "!RN"; clear : "S"; clear_preset_var1 : H;'
    (flop,) = read(flip_flop("F", state, {"X": "IQ", "Y": "IQN"}, ["RN", "S"])).flip_flops
    assert (flop.clear, flop.preset, flop.tied) == (("RN", 0), ("S", 1), {"RN": 1, "S": 0})
    outputs = [(each.pin, each.inverted, each.when_both) for each in flop.outputs]
    assert outputs == [("Y", False, None), ("X", True, 1)]


@pytest.mark.parametrize(
    ("function", "tied", "enable", "scan"),
    [
        ("(SE&SI)|(!SE&D)", {"SE": 0, "SI": 0}, None, True),
        ("(SE&D)|(!SE&SI)", {"SE": 1, "SI": 0}, None, True),
        ("(E&D)|(!E&IQ)", {"E": 1}, ("E", 1), False),
        ("(!E&D)|(E&!IQN)", {"E": 0}, ("E", 0), False),
        ("A&D", {"A": 1}, None, False),
    ],
)
def test_scan_and_enable_pins_are_told_from_the_data(read, function, tied, enable, scan):
    (flop,) = read(flip_flop("F", f'next_state : "{function}";', BOTH, tied)).flip_flops
    assert (flop.data, flop.output, flop.plain) == ("D", "Q", False)
    assert (flop.tied, flop.enable, flop.scan) == (tied, enable, scan)


def test_the_worst_of_several_set_up_times_counts(read):
    usual = check("setup_rising", 0.03)
    text = changed(libraries.RESET_FLOP, {usual: usual + check("setup_rising", 0.05, "when : RN;")})
    (flop,) = read(text).flip_flops
    assert [table.at(0, 0.1) for table in flop.setup] == pytest.approx([0.05, 0.05])
    assert flop.recoveries["RN"].at(0, 0) == pytest.approx(0.07)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({'clocked_on : "CK"': 'clocked_on : "CK&RN"'}, Reason.OTHER_STATE),
        ({'next_state : "D"': 'next_state : "D^IQ"'}, Reason.OTHER_STATE),
        ({"ff (IQ, IQN)": "ff_bank (IQ, IQN, 2)"}, Reason.OTHER_STATE),
        ({"setup_rising": "hold_rising"}, Reason.UNTIMED),
        ({"rising_edge": "falling_edge"}, Reason.UNTIMED),
        ({input_pin("CK", "clock : true;"): "bundle (CK) { }"}, Reason.BUS),
    ],
    ids=["gated", "toggling", "bank", "no set-up", "no launch", "bundle"],
)
def test_any_other_flip_flop_is_passed_over_with_its_reason(read, changes, reason):
    library = read(changed(libraries.RESET_FLOP, changes))
    assert (library.flip_flops, library.reasons) == ((), {"DFFR": reason})


def test_tie_cells_are_found_by_function(read):
    pins = libraries.output_pin("HI", "1", ""), libraries.output_pin("LO", "0", "")
    library = read(libraries.cell("BOTH", 2, *pins) + libraries.cell("LOW", 1, pins[1]))
    low, both = library.index["LOW"], library.index["BOTH"]
    assert (library.tie_cells(0), library.tie_cells(1)) == ([(low, 0), (both, 1)], [(both, 0)])
