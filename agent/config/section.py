from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A part of config.json. The string under a field is its meaning in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
    )
