from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A part of config.json. A field's docstring is its description."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
    )
