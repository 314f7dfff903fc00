"""The doctor's checks. Each yields results, or raises `JujuError` for a fault."""
