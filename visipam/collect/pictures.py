"""The study's pictures as participants get them: encoded once, at addresses that name no item."""

import contextlib
import threading
from pathlib import Path

from visipam.errors import UserError
from visipam.plots.panels import jpeg
from visipam.study import format


class Pictures:
    """Only the JPEGs are kept: a large study's pixels would take gigabytes."""

    def __init__(self, folder: Path, key: str) -> None:
        readers = format.picture_readers(folder)
        distinct = dict.fromkeys(read for own in readers.values() for read in own)
        addresses = {read: f"pictures/{key}/{number}.jpg" for number, read in enumerate(distinct)}
        self.of_item = {item: [addresses[read] for read in own] for item, own in readers.items()}
        """The addresses of an item's source, its target, and any more sources."""
        self.readers = {address: read for read, address in addresses.items()}
        self.ready: dict[str, bytes] = {}
        self._turn = threading.Lock()

    def encoded(self, address: str) -> bytes:
        with self._turn:
            if address not in self.ready:
                self.ready[address] = jpeg(self.readers[address]())
        return self.ready[address]

    def encode_all(self) -> None:
        """So that the first participants wait no longer than the rest."""
        for address in self.readers:
            with contextlib.suppress(UserError):  # it is reported when someone asks for that picture
                self.encoded(address)
