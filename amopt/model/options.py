"""How options are declared: once, for Python, the command line and model files alike."""

import difflib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError
from pydantic import field_validator as validator

from amopt.errors import InputError

PYTHON_ONLY = "PYTHON"  # the metavar of an option that has no flag

Function = TypeVar("Function", bound=Callable[..., Any])


class Contradiction(InputError):
    """Options that are each valid, but not together."""


class Options(BaseModel):
    """A frozen set of options. Unknown names and bad values are InputErrors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, **given: Any) -> Self:
        """Options from keywords, where None means the default."""
        for name in given.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(name.lower(), cls.model_fields, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise InputError(f"unknown option {name!r}{hint}")
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as failure:
            error = failure.errors()[0]
            reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if not error["loc"]:
                raise Contradiction(reason) from None
            reason = reason.partition(", unable")[0]
            raise InputError(f"`{error['loc'][0]}` {reason}, not {error['input']!r}") from None

    @classmethod
    def check_alone(cls, name: str, value: Any) -> None:
        """Check an option's name and value, but not how it goes with the others."""
        with suppress(Contradiction):
            cls.parse(**{name: value})

    @classmethod
    def take(cls, given: Any) -> dict[str, Any]:
        """Remove this set's options from `given`, and return them."""
        return {name: given.pop(name) for name in cls.model_fields if name in given}

    @validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        annotation = cls.model_fields[info.field_name].annotation
        if isinstance(value, bool) and annotation not in (bool, bool | None):
            raise ValueError("should be a value")
        is_choice = choices(annotation)
        return value.lower() if is_choice and isinstance(value, str) else value


def option(default: Any, metavar: str, description: str, **limits: Any) -> Any:
    """Declare an option. The metavar FILE marks a table that may be given as a path."""
    return Field(default, title=metavar, description=description, **limits)


def shows_keywords(function: Function) -> Function:
    """Spell out `**options: Unpack[…]` in the signature, for `help` and for notebooks."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    hints = get_args(options.annotation)[0].__annotations__
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in hints.items()
        if name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=named + keywords)  # type: ignore[attr-defined]
    return function


def like(options: type[Options], name: str) -> Any:
    """The declaration of an option that another set has too."""
    return copy(options.model_fields[name])


def choices(annotation: Any) -> tuple[str, ...]:
    """The words that a (possibly optional) Literal allows."""
    if get_origin(annotation) is None or get_origin(annotation) is Annotated:
        return (annotation,) if isinstance(annotation, str) else ()
    return tuple(word for part in get_args(annotation) for word in choices(part))


def _shape(value: Any) -> Any:
    sides = re.split(r"\s*[xX×,]\s*", value.strip()) if isinstance(value, str) else value
    if not hasattr(sides, "__len__") or len(sides) != 2:
        raise ValueError("should be rows x columns, such as 4x3")
    return sides


def _neurons(value: Any) -> Any:
    if not hasattr(value, "__iter__"):
        raise ValueError("should hold lists of neurons, such as [[0, 1], [1, 2]]")
    if not isinstance(value, str):
        return value
    spans = [(word, re.fullmatch(r"(\d+)-(\d{1,7})", word)) for word in _several(value)]
    return [
        i
        for word, span in spans
        for i in (range(int(span[1]), int(span[2]) + 1) if span else [word])
    ]


def _several(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return value if hasattr(value, "__iter__") else [value]


def _error(value: Any) -> Any:
    """An amount, or a percentage as text."""
    share = isinstance(value, str) and value.strip().endswith("%")
    with suppress(TypeError, ValueError):
        number = float(value.strip()[:-1] if share else value)
        if 0 <= number < (100 if share else float("inf")):
            return f"{number!r}%" if share and number else number
    raise ValueError("should be an amount, or a percentage under 100 such as 5%")


def _hidden(value: Any) -> Any:
    text = str(value).strip().lower()
    if text != "auto" and not (text.isdecimal() and len(text) < 10):
        raise ValueError("should be a number of neurons, or auto")
    return text if text == "auto" else int(text)


Hidden = Annotated[int | str, BeforeValidator(_hidden)]
Error = Annotated[float | str, BeforeValidator(_error)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(_several)]
Amounts = Annotated[tuple[Annotated[float, Field(ge=0)], ...], BeforeValidator(_several)]
Shares = Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], BeforeValidator(_several)]
Words = Annotated[tuple[str, ...], BeforeValidator(_several)]
ShapeOption = Annotated[tuple[PositiveInt, PositiveInt], BeforeValidator(_shape)]
Neurons = Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_neurons)]
