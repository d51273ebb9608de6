"""What differs between the databases."""

from dataclasses import dataclass

from app.errors import Problem


@dataclass(frozen=True)
class Dialect:
    """In each pattern, {0} stands for a column or a value."""

    name: str
    quote: str
    number: str  # A column as a double, or NULL.
    days: str  # A column of dates as days since 1970-01-01 UTC.
    date_part: str  # The {part} of so many days, which SQLite calls {code}.

    def identifier(self, name: str) -> str:
        return self.quote + _without_nul(name).replace(self.quote, 2 * self.quote) + self.quote

    def string(self, text: str) -> str:
        quoted = "'" + _without_nul(text).replace("'", "''") + "'"
        # What a backslash means in a plain string depends on a setting of PostgreSQL's.
        return "E" + quoted.replace("\\", "\\\\") if self.name == "postgresql" and "\\" in text else quoted


def no_sql(what: str) -> Problem:
    return Problem("not_supported", f"SQL cannot give this model's predictions exactly: {what}. Use POST /predict.")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise no_sql("a name or a label holds a NUL character")
    return text


_STANDARD = {
    "quote": '"',
    "number": "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')",
    "days": "(CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION) / 86400)",
    "date_part": "CAST(EXTRACT({part} FROM DATE '1970-01-01' + CAST(FLOOR({0}) AS INTEGER)) AS DOUBLE PRECISION)",
}
DIALECTS = {
    "postgresql": Dialect("postgresql", **_STANDARD),
    "duckdb": Dialect("duckdb", **_STANDARD),
    # SQLite would take a mistyped name in double quotes for a string, and any text for the number 0.
    "sqlite": Dialect(
        "sqlite",
        quote="`",
        number="CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
        days="(ROUND((JULIANDAY({0}) - 2440587.5) * 86400000) / 86400000)",
        date_part="CAST(STRFTIME('{code}', {0} + 2440587.5) AS REAL)",
    ),
}
