"""The flag that stands for each request field."""

from redrive.text.flags import RENAMED_FIELDS

# Only the fields whose flag is not simply their own name.
_FLAGS = {
    **{field: f"--{flag}" for flag, field in RENAMED_FIELDS.items()},
    "failed_within": "--since",
    "occurred_after": "--since",
    "occurred_before": "--until",
    "stream_pattern": "--pattern",
    "to_position": "--to",
    "max_rate": "--rate",
    "backoff.initial": "--backoff-initial",
    "backoff.max": "--backoff-max",
}


def flag_for(field: str) -> str:
    return _FLAGS.get(field, f"--{field.replace('_', '-')}")
