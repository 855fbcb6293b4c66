"""A workbook's sheets as rows of text."""

import io
import re
import zipfile

from visipam.errors import UserError

MAX_UNPACKED_MB = 500
MAX_CELLS = 20_000_000


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def sheets(data: bytes, name: str) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)

    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(f"{name} is cut off, damaged or locked, or is a plain zip and no workbook.") from error
    return {title: [[text(cell) for cell in row] for row in rows] for title, rows in cells.items()}


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell far from the table could fill the memory."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
        raise UserError(f"{name} unpacks to more than {MAX_UNPACKED_MB} MB, the limit for a workbook. Save it as CSV.")
    for member in archive.namelist():
        if "worksheets/" in member and member.endswith(".xml"):
            sheet = archive.read(member)
            letters = max(
                re.findall(rb' r="([A-Z]{2,3})[0-9]+"[^>]*[^/]>', sheet), key=lambda a: (len(a), a), default=b"J"
            )
            width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            last_row = re.search(rb' r="([0-9]+)"', sheet[sheet.rfind(b"<row ", 0, sheet.rfind(b"</c>")) :])
            check_cells(width * int(last_row[1]) if last_row else 0, name)


def check_cells(count: int, name: str) -> None:
    if count > MAX_CELLS:
        raise UserError(f"{name} spans more than {MAX_CELLS:,} cells, the limit for a table.")
