"""Comparing drivers' IDs."""


def unpadded(driver: str) -> str:
    """An ID without the leading zeros that spreadsheets and JSON numbers drop: '007' is '7'."""
    return (driver.lstrip("0") or "0") if driver.isdecimal() else driver
