"""Parse map algebra into steps for a stack. Nothing that a user types is ever run as Python."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from ..errors import ScorpanError
from ..limits import EXPRESSION, Limit
from .names import KEYWORDS, NAME_PATTERN

NESTING = Limit("levels of nesting", 50, "Split it into several steps.")

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<name>{NAME_PATTERN}(?:@[0-9]+)?)"
    r"""|(?P<quoted>"[^"]*"|'[^']*')"""
    r"|(?P<symbol>\*\*|[<>=!]=|<>|&&|\|\||\S)"
)
_SPELLINGS = {
    "**": "^",
    "=": "==",
    "<>": "!=",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "!": "not",
    "~": "not",
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_NOT, _COMPARE, _SIGN = 4, 5, 8
_BINDING = {
    "if": 1,
    "or": 2,
    "and": 3,
    **dict.fromkeys(COMPARISONS, _COMPARE),
    **dict.fromkeys("+-", 6),
    **dict.fromkeys("*/%", 7),
    "^": 9,
}


class Step(NamedTuple):
    """A "number", "name" or "quoted" text to push, or a "call" that pops its arguments."""

    kind: str
    text: str
    arguments: int = 0


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


def parse(text: str) -> list[Step]:
    """In postfix order.

    >>> [step.text for step in parse("-a ^ 2 + min(b, 1)")]
    ['a', '2', '^', 'negative', 'b', '1', 'min', '+']
    """
    EXPRESSION.check(len(text), "The expression")
    parser = _Parser(text)
    steps = parser.expression(0, 0)
    parser.expect("")
    return steps


class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str) -> None:
        self._text = text
        tokens = [*map(_token, _TOKEN.finditer(text)), _Token("symbol", "", len(text))]
        self._tokens = tokens[::-1]

    def expression(self, weakest: int, depth: int) -> list[Step]:
        """The longest expression whose operators bind more strongly than `weakest`."""
        NESTING.check(depth, "The expression")
        steps = self._operand(depth + 1)
        while _BINDING.get(self._symbol, 0) > weakest:
            operator = self._tokens.pop().text
            if operator == "if":
                condition = self.expression(_BINDING["if"], depth + 1)
                self.expect("else")
                steps = [*condition, *steps, *self.expression(0, depth + 1), Step("call", "if", 3)]
            elif operator in COMPARISONS:
                steps += self._comparisons(operator, depth + 1)
            else:
                steps += self.expression(_BINDING[operator] - (operator == "^"), depth + 1)
                steps.append(Step("call", operator, 2))
        return steps

    def expect(self, symbol: str) -> None:
        if not self._take(symbol):
            self._refuse(f"'{symbol}'" if symbol else "an operator")

    @property
    def _symbol(self) -> str:
        return self._tokens[-1].text if self._tokens[-1].kind == "symbol" else "value"

    def _take(self, symbol: str) -> bool:
        found = self._symbol == symbol
        if found:
            self._tokens.pop()
        return found

    def _comparisons(self, operator: str, depth: int) -> list[Step]:
        """What follows the left side. `a < b < c` is `a < b and b < c`."""
        right = self.expression(_COMPARE, depth)
        steps = [*right, Step("call", operator, 2)]
        if self._symbol in COMPARISONS:
            further = self._comparisons(self._tokens.pop().text, depth + 1)
            steps += [*right, *further, Step("call", "and", 2)]
            EXPRESSION.check(len(steps), "Written out, the chain of comparisons")
        return steps

    def _operand(self, depth: int) -> list[Step]:
        if self._take("("):
            steps = self.expression(0, depth)
            self.expect(")")
            return steps
        if self._take("+"):
            return self.expression(_SIGN, depth)
        if self._take("-"):
            return [*self.expression(_SIGN, depth), Step("call", "negative", 1)]
        if self._take("not"):
            return [*self.expression(_NOT, depth), Step("call", "not", 1)]
        if self._take("if"):
            self.expect("(")
            return self._call("if", depth)
        if self._symbol != "value":
            self._refuse("a number, a name or '('")
        kind, text, _ = self._tokens.pop()
        if kind == "name" and self._take("("):
            return self._call(text.lower(), depth)
        return [Step(kind, text[1:-1] if kind == "quoted" else text)]

    def _call(self, function: str, depth: int) -> list[Step]:
        steps, count = self.expression(0, depth), 1
        while self._take(","):
            steps += self.expression(0, depth)
            count += 1
        self.expect(")")
        return [*steps, Step("call", function, count)]

    def _refuse(self, wanted: str) -> NoReturn:
        place = self._tokens[-1].place
        rest = self._text[place : place + 20]
        found = f"has '{rest}' at character {place + 1}" if rest else "ends"
        raise ScorpanError(
            f"The expression {found} where {wanted} is needed. Only map algebra is allowed: "
            "numbers, names, arithmetic, comparisons and the functions in the help."
        )


def _token(match: re.Match[str]) -> _Token:
    kind, text = match.lastgroup or "symbol", match[0]
    if text.lower() in KEYWORDS:
        kind, text = "symbol", text.lower()
    return _Token(kind, _SPELLINGS.get(text, text), match.start())
