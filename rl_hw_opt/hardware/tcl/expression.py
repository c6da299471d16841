"""Tcl's `expr`."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from rl_hw_opt.hardware.tcl.syntax import Parser, TclError, TclWord, split_list

Value = int | float | str
Lazy = Callable[[], Value]  # `&&`, `||` and `?:` leave some of their operands unevaluated

_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LITERAL = re.compile(rf"0[xX][0-9a-fA-F]+|{_DECIMAL}|(?i:true|false|yes|no|on|off)\b")
_SPACE = re.compile(r"(?:\s|\\\n)*")
_CALL = re.compile(r"([a-z]\w*)\s*\(")
_OPERATOR = re.compile(r"\*\*|<<|>>|[<>=!]=|&&|\|\||(?:eq|ne|in|ni)\b|[-+*/%<>&|^]")
# From the operators that bind least to those that bind most.
_LEVELS = (
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== != eq ne in ni",
    "< > <= >=",
    "<< >>",
    "+ -",
    "* / %",
    "**",
)
_LEVEL = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_MAX_BITS = 4096
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if isinstance(a, int) and isinstance(b, int) else a / b,
    "%": operator.mod,
    "**": lambda a, b: int(a**b) if isinstance(a, int) and isinstance(b, int) else math.pow(a, b),
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "int": int,
    "double": float,
    "round": lambda x: int(math.copysign(math.floor(abs(x) + 0.5), x)),
    "floor": lambda x: float(math.floor(x)),
    "ceil": lambda x: float(math.ceil(x)),
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    **{name: getattr(math, name) for name in ("sqrt", "pow", "exp", "log", "log10", "fmod")},
}


def as_number(value: Value) -> int | float | None:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[-+]?[0-9]{1,1000}", text := value.strip()):
        return int(text)
    if re.fullmatch(r"[-+]?0[xX][0-9a-fA-F]+", text):
        return int(text, 16)
    return float(text) if re.fullmatch(rf"[-+]?{_DECIMAL}", text) else None


def number(value: Value) -> int | float:
    if (result := as_number(value)) is None:
        raise TclError(f"expected a number, but found '{value}'")
    return result


def is_true(value: Value) -> bool:
    word = str(value).lower()
    return word in ("true", "yes", "on") or (
        word not in ("false", "no", "off") and bool(number(word))
    )


def evaluate(text: str, line: int, substitute: Callable[[TclWord], str]) -> str:
    parser = _Expression(text, line, substitute)
    result = parser.conditional()
    if parser.following():
        raise parser.unexpected()
    try:
        value = result()
    except (ArithmeticError, TypeError, ValueError) as error:
        raise TclError(f"cannot compute '{text.strip()}': {error}") from None
    return str(value if (exact := as_number(value)) is None else exact)


class _Expression(Parser):
    def __init__(self, text: str, line: int, substitute: Callable[[TclWord], str]) -> None:
        super().__init__(text, line)
        self.substitute = substitute

    def following(self) -> str:
        self.take(_SPACE)
        return self.peek()

    def accept(self, symbol: str) -> bool:
        found = self.following() == symbol
        self.at += found
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected()

    def unexpected(self) -> TclError:
        rest = f"at '{self.text[self.at :][:20]}'" if self.peek() else "at its end"
        return TclError(f"the expression '{self.text.strip()[:80]}' is wrong {rest}")

    def conditional(self) -> Lazy:
        condition = self.binary(0)
        if not self.accept("?"):
            return condition
        then = self.conditional()
        self.expect(":")
        otherwise = self.conditional()
        return lambda: then() if is_true(condition()) else otherwise()

    def binary(self, least: int) -> Lazy:
        left = self.operand()
        while self.following() and (match := _OPERATOR.match(self.text, self.at)):
            if (level := _LEVEL[match[0]]) < least:
                break
            self.at = match.end()
            left = _joined(match[0], left, self.binary(level + (match[0] != "**")))
        return left

    def operand(self) -> Lazy:
        if (sign := self.following()) in ("-", "+", "!") and self.accept(sign):
            inner = self.operand()
            if sign == "!":
                return lambda: int(not is_true(inner()))
            return lambda: -number(inner()) if sign == "-" else number(inner())
        if self.accept("("):
            enclosed = self.conditional()
            self.expect(")")
            return enclosed
        if call := self.take(_CALL):
            return self.call(call[1])
        if literal := self.take(_LITERAL):
            return lambda: literal[0]
        if (word := self.enclosed()) is None:
            if (part := self.substitution()) is None:
                raise self.unexpected()
            word = TclWord((part,), self.line)
        return lambda: self.substitute(word)

    def call(self, name: str) -> Lazy:
        if name not in _FUNCTIONS:
            raise TclError(f"there is no function {name}")
        arguments = [self.conditional()]
        while self.accept(","):
            arguments.append(self.conditional())
        self.expect(")")
        return lambda: _FUNCTIONS[name](*(number(each()) for each in arguments))


def _joined(symbol: str, left: Lazy, right: Lazy) -> Lazy:
    if symbol == "&&":
        return lambda: int(is_true(left()) and is_true(right()))
    if symbol == "||":
        return lambda: int(is_true(left()) or is_true(right()))
    return lambda: _apply(symbol, left(), right())


def _apply(symbol: str, left: Value, right: Value) -> Value:
    if symbol in ("eq", "ne"):
        return int((str(left) == str(right)) == (symbol == "eq"))
    if symbol in ("in", "ni"):
        return int((str(left) in split_list(str(right))) == (symbol == "in"))
    if symbol in _COMPARISONS:
        a, b = as_number(left), as_number(right)
        pair: tuple[Any, Any] = (str(left), str(right)) if a is None or b is None else (a, b)
        return int(_COMPARISONS[symbol](*pair))
    if symbol in ("**", "<<") and number(right) > _MAX_BITS:
        raise OverflowError("the result is too large")
    return _ARITHMETIC[symbol](number(left), number(right))
