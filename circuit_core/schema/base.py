"""The bases of every config table and of every result."""

from collections.abc import Iterator, Sized
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

Interval = tuple[float, float]  # 95%; docs/method.md says how each is found
Reason = str | None  # why there is no faithfulness, as a clause; None where there is one
_LONGEST_IN_REPR = 80


class _Abridged:
    def __init__(self, value: object) -> None:
        self.value = value

    def __repr__(self) -> str:
        count = f" of {len(self.value)}" if isinstance(self.value, Sized) else ""
        return f"<{type(self.value).__name__}{count}>"


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def __repr_args__(self) -> Iterator[tuple[str | None, object]]:
        """Every field's name, and its value where that is short."""
        for name, value in super().__repr_args__():
            yield name, value if len(repr(value)) <= _LONGEST_IN_REPR else _Abridged(value)


class Settings(BaseModel):
    """A frozen table of settings that refuses an unknown key by listing the known ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        unknown = [key for key in values if key not in cls.model_fields] if isinstance(values, dict) else []
        if unknown:
            raise ValueError(f"unknown key {unknown[0]!r}; the valid keys are {', '.join(cls.model_fields)}")
        return values
