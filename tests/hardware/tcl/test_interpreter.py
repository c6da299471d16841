import random

import pytest

from rl_hw_opt import processes
from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.tcl import interpreter
from rl_hw_opt.hardware.tcl.interpreter import Interpreter
from rl_hw_opt.hardware.tcl.syntax import TclError, join_list, split_list

SCRIPTS = [
    r'set a 3; set b "x$a\[${a}y\] [list p {q r}]"',
    "set a 1; # a comment \\\n set a 2",
    "set t(a,1) 4; set k 1; expr {$t(a,$k) * 2.5 + [llength {a {b c} {}}]}",
    "set p 5; expr $p/2 + $p/2.0 - -7/2 + 7%-3 + 2**3**2",
    "expr {[info exists nothing] ? $nothing : max(1, 2.5) + round(2.5) + int(-1.5)}",
    'expr {"a" eq "a" && !(1 > 2) || $unset}',
    'expr {"b" in {a b} && "1.0" == 1 && "abc" < "abd"}',
    "set l {}; foreach {a b} {1 2 3} c {x y z} {lappend l $a-$b-$c}; set l",
    "set s 0; for {set i 0} {$i < 9} {incr i} {if {$i == 2} continue; if {$i > 5} break\n"
    "incr s $i}; set s",
    "set n 3; while {$n} {incr n -1; append w $n}; set w",
    "if {0} {set r a} elseif {no} then {set r b} else {set r c}",
    "proc f {a {b 2} args} {global g; return [list $a $b $args $g $::g]}; set g 7\n"
    "concat [f 1] [f 1 3 4 5]",
    "list [lindex {a {b c}} end 0] [lrange {a b c d} 1 end-1] [lreplace {a b c} -1 -1] "
    "[lreplace {a b c} 1 1 x y]",
    "list [lsearch {a b c} b] [lsearch -exact {a b} z] [lsearch -inline -all -not {a b ab} a*]",
    "list [join [split a/b/c /] ,] [lsort -unique {b a b}] [format %s_%02d_%.2f x 3 1]",
    "list [string match -nocase A* ab] [string range abcd 1 end] [string map {a b b a} abc]",
    r"regexp {(\w+)\[(\d+)\]} {x[12]} all name bit; list $name $bit [regsub -all a banana <&>]",
    "list {*}{a b} {*}[list] \\\n   c[set x {}] {*}",
    "array set m {a 1 b 2}; unset m(a);list [array names m] [info exists m] [catch {error x} e]$e",
    "switch -glob -- sky130 {asap* {set r 1} sky* - gf* {set r 2} default {set r 3}}",
    "lassign {1 2 3} a b; eval list $a {$b} [file join x y] [file dirname x/y]",
]


def random_expression(rng, depth=3):
    if not depth:
        return rng.choice(["1", "2", "7", "0.5", "2.5", "-3", "1e1"])
    parts = [random_expression(rng, rng.randrange(depth)) for _ in range(2)]
    text = f" {rng.choice(['+', '-', '*', '<', '>=', '==', '&&', '||', '/ 4 +'])} ".join(parts)
    return rng.choice(["{}", "({})", "abs({})", "({} ? 3 : 4.5)"]).format(text)


def test_scripts_give_what_tclsh_gives():
    rng = random.Random(0)
    scripts = SCRIPTS + [f"expr {{{random_expression(rng)}}}" for _ in range(300)]
    program = "".join(f"puts [[interp create] eval {{{each}\n}}]\n" for each in SCRIPTS)
    program += "".join(f"puts [{each}]\n" for each in scripts[len(SCRIPTS) :])
    theirs = processes.run(["tclsh"], seconds=60, stdin=program, check=True).stdout.splitlines()
    for script, expected in zip(scripts, theirs, strict=True):
        assert Interpreter().run(script) == expected, script


def test_any_words_survive_a_list():
    rng = random.Random(0)
    for _ in range(2000):
        words = ["".join(rng.choices('ab {}[]$"\\;', k=rng.randrange(5))) for _ in range(3)]
        assert split_list(join_list(words)) == words


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("\nexec touch made", "line 2: the command 'exec' is not supported"),
        ("open made w", "the command 'open' is not supported"),
        ("file mkdir made", "the command 'file mkdir' is not supported"),
        ("foreach x {1} {\n  if {$x} {\n\n    set y $z\n}}", "line 4: the variable z is not set"),
        ("proc f {} {\n expr 1/0\n}\nf", "line 2: cannot compute '1/0'"),
        ("set a 1\nset b {\n", "line 2: a closing } is missing"),
        ("set a $::env(NO_SUCH_SETTING)", "the environment variable NO_SUCH_SETTING is not set"),
        ("lindex", "wrong arguments in 'lindex'"),
        ("while 1 {catch {}}", "past the limit of 1000 steps"),
        ("source main.tcl", "nested too deeply"),
        ("source other.tcl", "line 1: Cannot read .*other.tcl"),
        ("exit 1", "stops with 'exit 1'"),
    ],
)
def test_a_fault_names_its_line(tmp_path, monkeypatch, script, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(interpreter, "MAX_STEPS", 1000)
    (path := tmp_path / "main.tcl").write_text(script)
    with pytest.raises(InputError, match=message):
        Interpreter().run_file(path)
    assert list(tmp_path.iterdir()) == [path]


def test_damage_gives_a_message_or_a_result(monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_STEPS", 200)
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        script = list(rng.choice(SCRIPTS))
        script[rng.randrange(len(script))] = rng.choice([*'{}[]()$"\\;#- \n', ""])
        try:
            Interpreter().run("".join(script))
        except TclError:
            refused += 1
    assert 500 < refused < 1400
