"""A table's column in SQL, read as a prediction reads it, in whatever type the database holds it."""

from collections import Counter
from unicodedata import normalize

import pyarrow as pa

from app.formula.sql.dialects import SqlDialect
from app.formula.sql.text import case, joined
from app.formula.sql.values import Sql
from app.tables.cells.numbers import parse_numbers
from app.tables.cells.raw import INVISIBLE
from app.tables.column import LARGEST_EXACT, ColumnType, number_label

# A database that has taken such words for a boolean gives them back as true and false, or as 1 and 0.
_TRUTH = {"t": True, "true": True, "y": True, "yes": True, "f": False, "false": False, "n": False, "no": False}
_SPELLINGS = {True: "'true', 't', '1', '1.0'", False: "'false', 'f', '0', '0.0'"}


def column_in_sql(dialect: SqlDialect, name: str, known: ColumnType) -> Sql:
    column = dialect.identifier(name)
    text = f"NULLIF(TRIM({dialect.text.format(column)}, {dialect.string(INVISIBLE.replace(chr(0), ''))}), '')"
    if known.kind == "logical":
        return Sql(
            known, case((f"LOWER({text}) IN ({words})", str(truth).upper()) for truth, words in _SPELLINGS.items())
        )
    if known.kind != "category":
        return Sql(known, (dialect.days if known.kind == "date" else dialect.number).format(column))
    if known.sent.kind == "date":
        return Sql.of_labels(Sql(ColumnType("date"), dialect.days.format(column)).has)
    numeral = Sql(ColumnType("number", float32=known.compares_as_float32), dialect.numeral.format(column))
    codes = {label: code for code, label in known.sent.value_labels}
    numbers = _sole_numbers({level: codes.get(level, level) for level in known.levels})
    truths = [_TRUTH.get(level.lower()) for level in known.levels]
    is_boolean = None not in truths and len(set(truths)) == len(truths)

    def has(label: str) -> str:
        others = (sent for own, sent in known.sent.spellings if own == label)
        spellings = dict.fromkeys([label, normalize("NFD", label), codes.get(label, label), *others])
        tests = [f"{text} IN ({', '.join(map(dialect.string, spellings))})"]
        if label in numbers:
            tests.append(f"COALESCE({numeral.has(numbers[label])}, FALSE)")
        elif is_boolean and label in known.levels:
            tests.append(f"{text} IN ({_SPELLINGS[_TRUTH[label.lower()]]})")
        return joined("OR", [f"({test})" for test in tests])

    return Sql(known, text, has)


def _sole_numbers(codes: dict[str, str]) -> dict[str, str]:
    """The number, as a label, of each level that alone stands for some number. Such a level is matched by value."""
    values = parse_numbers(pa.array(list(codes.values()), pa.string()), ".").tolist()
    labels = {
        level: number_label(value) for level, value in zip(codes, values, strict=True) if abs(value) < LARGEST_EXACT
    }
    counts = Counter(labels.values())
    return {level: label for level, label in labels.items() if counts[label] == 1}
