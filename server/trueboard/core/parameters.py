from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, model_validator


class Parameters(BaseModel):
    """What someone typed. An unknown name, NaN, or `true` in place of a number is a mistake, not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _truth_is_no_number(cls, given: Any) -> Any:
        for name, value in given.items() if isinstance(given, dict) else ():
            field = cls.model_fields.get(name)
            kinds = (field.annotation, *get_args(field.annotation)) if field else (Any,)
            if isinstance(value, bool) and bool not in kinds and kinds != (Any,):
                raise ValueError(f"{name} cannot be true or false")
        return given
