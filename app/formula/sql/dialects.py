"""What differs between the databases."""

from dataclasses import dataclass

from app.formula.sql.text import case, literal, no_sql

# PostgreSQL ends the whole query where a result would overflow or underflow. Thousands of values this large still add.
_LARGEST = 1e304
_LOG_OF_LARGEST, _LOG_OF_SMALLEST = 699, -744


@dataclass(frozen=True)
class SqlDialect:
    """One database's way of writing things. In each pattern, {0} stands for a column or a value."""

    name: str
    quote: str
    number: str  # A column as a finite double, or NULL.
    numeral: str  # As `number`, for a column of any type, which may hold words.
    text: str  # A column as text that compares byte for byte, whatever its own collation.
    days: str  # A column of dates as days since 1970-01-01 UTC.
    date_part: str  # The {part} of so many days, which SQLite calls {code}.
    finite: str | None  # A value, or NULL if it has overflowed. None if an overflow is an error, and must be foreseen.

    @property
    def folds_names(self) -> bool:
        """Whether names that differ only in letter case are one name, even in quotes."""
        return self.name != "postgresql"

    def identifier(self, name: str) -> str:
        return self.quote + _without_nul(name).replace(self.quote, 2 * self.quote) + self.quote

    def string(self, text: str) -> str:
        quoted = "'" + _without_nul(text).replace("'", "''") + "'"
        # What a backslash means in a plain string depends on a setting of PostgreSQL's.
        return "E" + quoted.replace("\\", "\\\\") if self.name == "postgresql" and "\\" in text else quoted

    def checked(self, value: str) -> str:
        """The value, or NULL if it has overflowed."""
        return value if self.finite is None else self.finite.format(value)

    def within(self, x: str, reach: float, value: str) -> str:
        """A summand that cannot overflow while `x` is nearer to zero than `reach`. The sum must be `checked`."""
        return case([(f"ABS({x}) < {literal(reach)}", value)]) if self.finite is None else value

    def summand(self, x: str) -> str:
        return self.within(x, _LARGEST, x)

    def scaled(self, factor: float, x: str) -> str:
        product = f"({literal(factor)} * {x})"
        if self.finite is not None or not factor:
            return product
        tiny = [(f"ABS({x}) < {literal(1e-320 / abs(factor))}", "0e0")] if abs(factor) < 1 else []
        return case([*tiny, (f"ABS({x}) < {literal(_LARGEST / abs(factor))}", product)])

    def times(self, a: str, b: str) -> str:
        return self._by_logs(f"({a} * {b})", f"{_log_size(a)} + {_log_size(b)}", f"{a} = 0 OR {b} = 0")

    def divided(self, a: str, b: str) -> str:
        return self._by_logs(f"({a} / NULLIF({b}, 0))", f"{_log_size(a)} - {_log_size(b)}", f"{a} = 0")

    def power(self, a: str, b: str) -> str:
        """Raises `a` to the power `b`. The caller must make sure that this power is defined."""
        return self._by_logs(f"POWER({a}, {b})", f"{_log_size(a)} * {b}", f"{a} = 0")

    def _by_logs(self, value: str, log_size: str, is_safe: str) -> str:
        if self.finite is not None:
            return self.checked(value)
        return case(
            [(f"{log_size} < {_LOG_OF_SMALLEST}", "0e0"), (f"{is_safe} OR {log_size} < {_LOG_OF_LARGEST}", value)]
        )


def _log_size(x: str) -> str:
    return f"LN(NULLIF(ABS({x}), 0))"


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise no_sql("a name or a label holds a NUL character")
    return text


_POSTGRESQL_FINITE = "NULLIF(NULLIF(NULLIF({0}, 'NaN'), 'Infinity'), '-Infinity')"
# DuckDB copies the argument of each NULLIF, so a spline in nested ones would take it a minute to plan.
_DUCKDB_FINITE = "CASE WHEN ISFINITE({0}) THEN {0} END"
_DOUBLE, _DAYS = "CAST({0} AS DOUBLE PRECISION)", "CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION) / 86400"
_STANDARD = {
    "quote": '"',
    "date_part": "CAST(EXTRACT({part} FROM DATE '1970-01-01' + CAST(FLOOR({0}) AS INTEGER)) AS DOUBLE PRECISION)",
}
_POSTGRESQL_TEXT = '(CAST({0} AS TEXT) COLLATE "C")'
_NUMERAL = "'^ *[-+]?([0-9]{{1,40}}[.]?[0-9]{{0,40}}|[.][0-9]{{1,40}})([eE][-+]?[0-9]{{1,2}})? *$'"
# SQLite would take a mistyped name in double quotes for a string, and any text for the number 0.
_SQLITE_FINITE = "NULLIF(NULLIF({0}, 9e999), -9e999)"
_SQLITE_NUMBER = _SQLITE_FINITE.format("CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END")
DIALECTS = {
    "postgresql": SqlDialect(
        "postgresql",
        numeral=f"CASE WHEN {_POSTGRESQL_TEXT} ~ {_NUMERAL} THEN CAST(CAST({{0}} AS TEXT) AS DOUBLE PRECISION) END",
        text=_POSTGRESQL_TEXT,
        number=_POSTGRESQL_FINITE.format(_DOUBLE),
        days=_POSTGRESQL_FINITE.format(_DAYS),
        finite=None,
        **_STANDARD,
    ),
    "duckdb": SqlDialect(
        "duckdb",
        numeral="TRY_CAST(CAST({0} AS TEXT) AS DOUBLE)",
        text='(CAST({0} AS TEXT) COLLATE "binary")',
        number=_DUCKDB_FINITE.format(_DOUBLE),
        days=_DUCKDB_FINITE.format(_DAYS),
        finite=_DUCKDB_FINITE,
        **_STANDARD,
    ),
    "sqlite": SqlDialect(
        "sqlite",
        quote="`",
        number=_SQLITE_NUMBER,
        numeral=_SQLITE_NUMBER,
        text="(CAST({0} AS TEXT) COLLATE BINARY)",
        days="(ROUND((JULIANDAY({0}) - 2440587.5) * 86400000) / 86400000)",
        date_part="CAST(STRFTIME('{code}', {0} + 2440587.5) AS REAL)",
        finite=_SQLITE_FINITE,
    ),
}
