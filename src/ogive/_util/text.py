"""Numbers as text for people to read."""


def shown(value: object, digits: int = 4) -> str:
    """A number to so many digits, with no exponent unless it is very large or small."""
    return f"{float(f'{value:.{digits}g}'):.10g}" if isinstance(value, float) else str(value)
