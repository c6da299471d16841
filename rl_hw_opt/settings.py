"""The base of every group of settings: typed, frozen, and with errors that name the fix."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from rl_hw_opt.errors import InputError, did_you_mean


class Settings(BaseModel):
    """Declare fields with a docstring under each, which `rl-hw-opt envs` prints."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic would take `patience: true` for 1."""
        if isinstance(value, bool):
            kinds = _kinds_in(cls.model_fields[str(info.field_name)].annotation)
            if kinds & {int, float} and not kinds & {bool, Any}:
                raise ValueError(f"it is {str(value).lower()}, but must be a number.")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        return as_listed(value, _choices_in(cls.model_fields[str(info.field_name)].annotation))

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check a user's values. `where` says where they were written, for the message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            by_setting: dict[tuple[Any, ...], list[Any]] = {}
            for fault in error.errors():
                by_setting.setdefault(fault["loc"][:1], []).append(fault)
            messages = [_explain(cls, faults) for faults in by_setting.values()]
            prefix = f"{where}: " if where else ""
            raise InputError("\n".join(prefix + message for message in messages)) from None


def as_listed(name: Any, known: Iterable[str]) -> Any:
    """The member of `known` that differs from `name` in letter case alone, or else `name`."""
    return next((each for each in known if each.lower() == str(name).lower()), name)


def _choices_in(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for part in get_args(annotation) for choice in _choices_in(part)]


def _kinds_in(annotation: Any) -> set[Any]:
    inside = (kind for part in get_args(annotation) for kind in _kinds_in(part))
    return {*inside, *([annotation] if annotation in (bool, int, float, Any) else [])}


def _groups_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [group for part in get_args(annotation) for group in _groups_in(part)]


def _locate(group: type[BaseModel], path: tuple[Any, ...]) -> tuple[str, list[str]]:
    """A fault's setting as users write it, and the names that are known inside it."""
    name, known = "", group.model_fields
    for part in path:
        if isinstance(part, int):
            name += f"[{part}]"
        elif part in known:  # Other parts are pydantic's labels for the members of a union.
            name += f".{part}"
            groups = _groups_in(known[part].annotation)
            known = groups[0].model_fields if groups else {}
    return name.lstrip("."), list(known)


def _explain(group: type[BaseModel], faults: list[Any]) -> str:
    """One sentence for one setting. A union has a fault for each of its members."""
    fault = max(faults, key=lambda each: (each["type"] == "extra_forbidden", len(each["loc"])))
    if fault["type"] == "extra_forbidden":
        parent, known = _locate(group, fault["loc"][:-1])
        key = str(fault["loc"][-1])
        return f"Unknown setting '{key}'{parent and f' in {parent}'}. {did_you_mean(key, known)}"
    name, _ = _locate(group, fault["loc"])
    if fault["type"] == "missing":
        return f"The setting '{name}' is missing."
    if fault["type"] == "value_error":
        return f"{name and f'{name}: '}{fault['ctx']['error']}"
    rules = dict.fromkeys(
        each["msg"].removeprefix("Input should be ")
        for each in faults
        if each["input"] is fault["input"]
    )
    shown = repr(fault["input"])[:80]
    if not fault["msg"].startswith("Input should be "):
        return f"{name} is {shown}. {fault['msg']}."
    message = f"{name or 'The value'} is {shown}, but must be {', or '.join(rules)}."
    if fault["type"] == "literal_error" and isinstance(fault["input"], str):
        hint = did_you_mean(fault["input"], fault["ctx"]["expected"].split("'")[1::2])
        return f"{message} {hint}" if hint.endswith("?") else message
    return message
