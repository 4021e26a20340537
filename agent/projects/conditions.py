"""The condition of a `can_call` rule: an expression over an agent's yields."""

import ast
import warnings
from collections.abc import Collection, Mapping
from typing import Any

from agent.system.errors import DeskhandError

MAX_CHARS = 500

_CONSTANTS = {"true": True, "false": False, "null": None}
_FUNCTIONS = {"len": len}
_ALLOWED = (
    *(ast.Expression, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.Not, ast.USub, ast.Compare, ast.cmpop),
    *(ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.Subscript, ast.Call),
)


def check_condition(condition: str, yields: Collection[str]) -> None:
    """Raises ValueError for a bad condition, so that a misspelt name is found when the file loads."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(condition, mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise ValueError(f"{condition!r} is not a condition such as: score > 0.5 and kind == 'bug'") from None
    for node in ast.walk(tree):
        calls_other = isinstance(node, ast.Call) and ast.unparse(node.func) not in _FUNCTIONS
        if calls_other or not isinstance(node, _ALLOWED):
            raise ValueError(f"{condition!r} may hold only comparisons, in, and, or, not, [ ] and len()")
        if isinstance(node, ast.Name) and node.id not in (*yields, *_CONSTANTS, *_FUNCTIONS):
            raise ValueError(f"{node.id} is not one of the agent's yields ({', '.join(yields)})")


def holds(condition: str, yields: Mapping[str, Any]) -> bool:
    from simpleeval import EvalWithCompoundTypes, InvalidExpression

    evaluator = EvalWithCompoundTypes(names={**_CONSTANTS, **yields}, functions=dict(_FUNCTIONS))
    try:
        return bool(evaluator.eval(condition))
    except (InvalidExpression, LookupError, TypeError) as error:
        raise DeskhandError(f"The condition {condition!r} failed with {type(error).__name__}") from None
