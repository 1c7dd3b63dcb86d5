"""CEL, the one language for conditions and mappings, with its library's sharp edges covered."""

from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from typing import Any

from cel_expr_python import cel

_INT64 = range(-(2**63), 2**63)


class Expression:
    def __init__(self, source: str, variables: tuple[str, ...], *, is_condition: bool = False) -> None:
        """Raises ValueError, with the reason, for an expression that could never work."""
        try:
            self._program = _environment(variables).compile(source)
        except RuntimeError as error:
            reason = str(error).splitlines()[0].split(": ", 3)[-1].removesuffix(" (in container '')")
            raise ValueError(f"This is not valid CEL: {reason}. It can use {', '.join(variables)}.") from None
        if is_condition and self._program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise ValueError("This must be a condition, such as status == 404.")

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The result, or None if it cannot be evaluated. `values` must have been through `operand`."""
        try:
            result = self._program.eval(data=values)
            # An error is returned rather than raised, and its value is a non-empty string.
            return None if result.type() == cel.Type.ERROR else result.plain_value()
        except (RuntimeError, ValueError):
            return None


def operand(value: Any) -> Any:
    """One Decimal or oversized integer anywhere in a value would make all of it unusable."""
    if isinstance(value, str):
        # The library would end the string at a NUL, and then compare what is left.
        return value.replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {operand(key): operand(item) for key, item in value.items()}
    if isinstance(value, list):
        return [operand(item) for item in value]
    if isinstance(value, Decimal) or (isinstance(value, int) and value not in _INT64):
        return float(Decimal(value))
    return value


@cache
def _environment(variables: tuple[str, ...]) -> cel.Env:
    return cel.NewEnv(variables=dict.fromkeys(variables, cel.Type.DYN))
