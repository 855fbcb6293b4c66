"""Parts that are found by their files, so that adding one takes no list."""

import importlib
import pkgutil
from typing import Protocol, TypeVar


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def order(self) -> int: ...


Part = TypeVar("Part", bound=Named)


def instances(package: str, kind: type[Part]) -> dict[str, Part]:
    """By name and in their `order`, the objects of this kind at the top level of the package's modules."""
    files = pkgutil.iter_modules(importlib.import_module(package).__path__)
    modules = [importlib.import_module(f"{package}.{file.name}") for file in files]
    found = [each for module in modules for each in vars(module).values() if isinstance(each, kind)]
    return {each.name: each for each in sorted(found, key=lambda each: (each.order, each.name))}
