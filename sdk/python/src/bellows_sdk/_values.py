"""How a parameter's text is read, by the type of its field. The spellings are those of the Go SDK."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from ._contract import v1
from ._scaler import Secret

# These keep out what else float and int read: nan, inf, underscores and the digits of other scripts.
_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)"
_DECIMAL = re.compile(rf"[+-]?{_NUMBER}(?:[eE][+-]?[0-9]+)?")
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = re.compile(f"({_NUMBER})({'|'.join(_SECONDS)})")
_DURATION = re.compile(f"[+-]?(?:{_SPAN.pattern})+")
_MAX_SECONDS = 2**63 / 1e9


@dataclass(frozen=True)
class Kind:
    """A field's type. The ValueError of parse follows the parameter's name, and does not quote the text."""

    described: v1.ParameterType
    parse: Callable[[str], object]
    allowed: tuple[str, ...] = ()
    secret: bool = False


def kind_of(annotation: Any) -> Kind:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return kind_of(next(argument for argument in arguments if argument is not NoneType))
    if origin is Literal and all(isinstance(argument, str) for argument in arguments):
        return Kind(v1.PARAMETER_TYPE_STRING, lambda text: _one_of(text, arguments), arguments)
    if origin is list:
        item = kind_of(arguments[0])
        return Kind(v1.PARAMETER_TYPE_LIST, lambda text: _list(text, item), item.allowed, item.secret)
    if annotation in _KINDS:
        return _KINDS[annotation]
    raise TypeError(f"{annotation} cannot be read from text; take a str and convert it when the scaler opens")


def spell(value: object) -> str:
    """Writes a default as a user would."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case Secret():
            return value.reveal()
        case timedelta():
            return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
        case list() | tuple():
            return ",".join(map(spell, value))
        case dict():
            return ",".join(f"{key}={item}" for key, item in value.items())
    return str(value)


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _list(text: str, kind: Kind) -> list[object]:
    values = []
    for position, item in enumerate(_items(text), 1):
        try:
            values.append(kind.parse(item))
        except ValueError as error:
            raise ValueError(f"item {position} {error}") from None
    return values


def _map(text: str) -> dict[str, str]:
    pairs = {}
    for position, item in enumerate(_items(text), 1):
        key, equals, value = item.partition("=")
        if not equals or not key:
            raise ValueError(f"must be pairs such as a=1,b=2, but item {position} is not; a value cannot hold a comma")
        pairs[key.strip()] = value.strip()
    return pairs


def _one_of(text: str, allowed: tuple[str, ...]) -> str:
    for value in allowed:
        if value.casefold() == text.casefold():
            return value
    raise ValueError(f"must be one of {', '.join(allowed)}")


def _bool(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError("must be true or false")
    return text.lower() in ("true", "t", "1")


def _float(text: str) -> float:
    if not _DECIMAL.fullmatch(text):
        raise ValueError("must be a number, such as 5 or 0.5")
    if math.isinf(value := float(text)):
        raise ValueError("is out of range")
    return value


def _int(text: str) -> int:
    """Also reads 5.0 and 1e6, which templating tools make of integers."""
    if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    if _DECIMAL.fullmatch(text):
        if abs(value := float(text)) > 2**53:
            raise ValueError("is out of range")
        if value.is_integer():
            return int(value)
    raise ValueError("must be a whole number, such as 5")


def _duration(text: str) -> timedelta:
    with suppress(ValueError):
        text = f"{_int(text)}ms"
    spans = _SPAN.findall(text) if _DURATION.fullmatch(text) else []
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in spans)
    if not spans or seconds > _MAX_SECONDS:
        raise ValueError("must be a duration such as 30s, or a whole number of milliseconds")
    if seconds and text.startswith("-"):
        raise ValueError("must not be negative")
    return timedelta(seconds=seconds)


_KINDS: dict[object, Kind] = {
    str: Kind(v1.PARAMETER_TYPE_STRING, str),
    Secret: Kind(v1.PARAMETER_TYPE_STRING, Secret, secret=True),
    bool: Kind(v1.PARAMETER_TYPE_BOOL, _bool),
    int: Kind(v1.PARAMETER_TYPE_INT, _int),
    float: Kind(v1.PARAMETER_TYPE_FLOAT, _float),
    timedelta: Kind(v1.PARAMETER_TYPE_DURATION, _duration),
    dict[str, str]: Kind(v1.PARAMETER_TYPE_MAP, _map),
}
