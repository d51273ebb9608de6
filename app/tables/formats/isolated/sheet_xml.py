"""What a workbook says and its reader does not pass on."""

import re
from collections import defaultdict
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

# A range's top left and bottom right cells, each as a row and a column from 0.
Area = tuple[tuple[int, int], tuple[int, int]]

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c\b([^<>]*)>\s*<(?:\w+:)?f[ />].*?</(?:\w+:)?c>", re.DOTALL)
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^<>]*?\bref\s*=\s*["']\$?([A-Z]+)\$?([0-9]+):\$?([A-Z]+)\$?([0-9]+)""")
_RESULT = re.compile(rb"<(?:\w+:)?v\b[^<>]*>([^<]*)")


def search_xlsx(file: IO[bytes], sheet: str) -> tuple[list[tuple[int, int, str]], list[Area]]:
    """The sheet's formulas that were never calculated, and its merged ranges."""
    with ZipFile(file) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        xml = archive.read(_sheet_path(archive, book, sheet))
    merged = [
        ((int(top) - 1, _column_of(left.decode())), (int(bottom) - 1, _column_of(right.decode())))
        for left, top, right, bottom in _MERGED.findall(xml, max(0, xml.rfind(b"sheetData>")))
    ]
    return _uncalculated(xml, book), merged


def _column_of(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _uncalculated(xml: bytes, book: ElementTree.Element) -> list[tuple[int, int, str]]:
    """The row, column and address of each formula that was never calculated.

    Programs that write formulas leave the result out, or write 0 and ask for a calculation when the file is opened.
    """
    # Each of these looks is far quicker than the next, and most sheets pass none.
    has_letter = xml.find(b"f", xml.find(b"sheetData"), xml.rfind(b"sheetData")) >= 0
    if not (has_letter and any(re.search(start + rb"f[ />]", xml) for start in (b"<", b":"))):
        return []
    awaits_calculation = any(node.get("fullCalcOnLoad") in ("1", "true") for node in book.iterfind("{*}calcPr"))
    results: dict[str, dict[int, bytes | None]] = defaultdict(dict)
    for cell in _FORMULA_CELL.finditer(xml):
        if address := re.search(rb"""\br=["']([A-Z]+)([0-9]+)""", cell[1]):
            result = _RESULT.search(cell[0])
            is_text = re.search(rb"""\bt=["']str""", cell[1])
            results[address[1].decode()][int(address[2])] = result[1] if result and (result[1] or is_text) else None
    found = []
    for letters, by_row in results.items():
        placeholders = (None, b"0") if awaits_calculation and set(by_row.values()) <= {None, b"0"} else (None,)
        column = _column_of(letters)
        found += [(row - 1, column, f"{letters}{row}") for row, result in by_row.items() if result in placeholders]
    return found


def epoch_of(file: IO[bytes], format: str) -> str | None:
    """The day that has the serial number 0, if it is not the usual one. Excel for the Mac once counted from 1904."""
    file.seek(0)
    if format == "xls":  # The record DATEMODE, which the record PRECISION or REFRESHALL follows.
        return "1904-01-01" if re.search(rb"\x22\0\x02\0\x01\0(\x0e\0|\xb7\x01)\x02\0", file.read()) else None
    with ZipFile(file) as archive, archive.open("xl/workbook.xml" if format == "xlsx" else "content.xml") as part:
        xml = part.read(2**20)
    found = re.search(rb"""date1904=["'](?:1|true)|null-date [^>]*date-value=["'](\d{4}-\d\d-\d\d)""", xml)
    return found and (found[1] or b"1904-01-01").decode()


def _sheet_path(archive: ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entry = next(node for node in book.iterfind("{*}sheets/{*}sheet") if node.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(node.attrib["Target"] for node in links if node.get("Id") == link).lstrip("/")
    wanted = (target if target.startswith("xl/") else f"xl/{target}").lower()
    return next(name for name in archive.namelist() if name.lower() == wanted)


def merged_in_ods(file: IO[bytes], sheet: str) -> list[Area]:
    """The sheet's merged ranges."""
    with ZipFile(file) as archive:
        xml = archive.read("content.xml")
    if b"covered-table-cell" not in xml:
        return []
    tables = ElementTree.fromstring(xml).iter(f"{_ODS_TABLE}table")
    ranges, top = [], 0
    for row in next(table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet).iter(
        f"{_ODS_TABLE}table-row"
    ):
        left = 0
        for cell in row:
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                ranges.append(((top, left), (top + height - 1, left + width - 1)))
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return ranges


def _count(node: ElementTree.Element, what: str) -> int:
    return int(node.get(f"{_ODS_TABLE}number-{what}", 1))
