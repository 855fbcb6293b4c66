"""A study's `responses.csv`, row by row and unchecked: one bad row must not keep anyone from being listed or erased."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from visipam.errors import UserError
from visipam.io import delimited, files, headers, tables
from visipam.io.text import decoded

_COLUMNS = ["participant", "item", "data"]


class KeptFile:
    """It is read once, when first asked. A file that is not there has no rows."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def counts(self) -> dict[str, int]:
        """How many items each participant answered."""
        return (
            self._rows[self._rows["participant"] != ""].groupby("participant", sort=False)["item"].nunique().to_dict()
        )

    def simulated(self) -> bool:
        return bool((self._rows["data"].str.lower() == "simulated").any())

    def erase(self, participant: str) -> None:
        """The other rows stay as they are written."""
        kept = self._rows[self._rows["participant"] != participant]
        if (kept[_COLUMNS] == "").all(axis=None):
            self.file.unlink()
        else:
            text = "".join(kept["text"])
            files.write(self.file, text if text.isascii() else "\ufeff" + text)

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """Each row's `text`, and its cells in `_COLUMNS`, which are empty in a header or a title."""
        name = str(self.file)
        text = decoded(tables.read_bytes(self.file, name), name) if self.file.exists() else ""
        rows = list(delimited.raw_rows(text, delimited.sniff(text, _COLUMNS)))
        table = pd.DataFrame({"text": [raw for raw, _ in rows], **dict.fromkeys(_COLUMNS, "")}, dtype="str")
        if (header := delimited.find_header((cells for _, cells in rows), _COLUMNS[:2])) is None:
            return table
        titles = [headers.plain(cell) for cell in rows[header.row - 1][1]]
        if "participant" not in titles:
            raise UserError(f"{name} has no column participant.")
        for column in set(_COLUMNS) & set(titles):
            at = titles.index(column)
            table[column] = tables.trimmed(pd.Series(["".join(cells[at : at + 1]) for _, cells in rows], dtype="str"))
        heading = table.loc[header.row - 1, _COLUMNS]
        table.loc[(table.index < header.row) | (table[_COLUMNS] == heading).all(axis=1), _COLUMNS] = ""
        return table
