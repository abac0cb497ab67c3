"""Hashing like `joblib.hash`, but knowing the user's functions and classes by their code."""

import dis
import functools
import importlib
import io
import sys
import sysconfig
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher

Code = FunctionType | type
_PACKAGE = __name__.partition(".")[0]
_MEMOISED = type(functools.cache(int))
#: These cannot be pickled, and do not bear on what a fit computes.
_INERT = (io.TextIOWrapper, type(threading.Lock()), type(threading.RLock()))


class Fingerprints:
    """Hashes values. Each function and class counts as it was when first met."""

    def __init__(self) -> None:
        self._known: dict[Code, str] = {}

    def __call__(self, value: Any) -> str:
        return _Hasher(self).hash(value)

    def of_code(self, code: Code) -> str:
        if code not in self._known:
            self._known[code] = _Hasher(None).hash(code)
        return self._known[code]


class _Hasher(NumpyHasher):
    """Asks `parent` about functions and classes or, with none, reads them itself."""

    def __init__(self, parent: Fingerprints | None):
        super().__init__(coerce_mmap=True)
        self.parent = parent
        self.seen: dict[Code, int] = {}

    def memoize(self, obj: Any) -> None:
        # Equal values must hash alike whether or not they are one object, so only
        # objects that may refer to themselves are known by identity.
        if hasattr(obj, "__dict__") and not isinstance(obj, type):
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        if isinstance(obj, FunctionType | type):
            obj = self._describe(obj)
        elif isinstance(obj, CodeType):
            names = (obj.co_names, obj.co_varnames, obj.co_freevars)
            obj = (obj.co_code, obj.co_consts, obj.co_exceptiontable, names)
        elif isinstance(obj, ModuleType):
            obj = (obj.__name__, _release(obj.__name__) or _source(obj))
        elif isinstance(obj, property | functools.cached_property):
            obj = [getattr(obj, name, None) for name in ("fget", "fset", "func")]
        elif isinstance(obj, _MEMOISED | staticmethod | classmethod):
            obj = (type(obj).__name__, obj.__wrapped__)
        elif isinstance(obj, frozenset):  # its order differs from process to process
            obj = set(obj)
        elif isinstance(obj, np.ma.MaskedArray):
            obj = (obj.data, obj.mask)
        elif isinstance(obj, _INERT):
            obj = type(obj).__name__
        super().save(obj)

    def _describe(self, code: Code) -> Any:
        if self.parent is not None:
            return self.parent.of_code(code)
        if code in self.seen:
            return self.seen[code]
        self.seen[code] = len(self.seen)
        name, release = code.__qualname__, _release(code.__module__ or "")
        # A library's name settles what it does, unless it was made at run time.
        if release and _is_found_by_name(code):
            return code.__module__, name, release
        return name, _members(code) if isinstance(code, type) else _workings(code)


def _is_found_by_name(code: Code) -> bool:
    found: Any = sys.modules.get(code.__module__)
    for name in code.__qualname__.split("."):
        found = getattr(found, name, None)
    # Many compiled classes go by a name that their module does not export.
    return found is code or (isinstance(code, type) and "<" not in code.__qualname__)


@functools.cache
def _release(name: str) -> Any:
    """Identify the installed code of a library's module; None for the user's own."""
    top = name.partition(".")[0]
    package = sys.modules.get(top)
    file = getattr(package, "__file__", None) or ""
    if top == _PACKAGE:
        return top, _own_source()
    if top == "__main__" or package is None:
        return None
    if "-packages" in file:
        return (
            top,
            str(getattr(package, "__version__", "")),
            _source(sys.modules.get(name)),
        )
    standard = not file or file.startswith(sysconfig.get_path("stdlib"))
    return sys.version if standard and top in sys.stdlib_module_names else None


@functools.cache
def _own_source() -> list[int]:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return [zlib.crc32(file.read_bytes()) for file in files]


def _source(module: ModuleType | None) -> int | None:
    file = Path(getattr(module, "__file__", None) or "")
    readable = file.suffix == ".py" and file.is_file()
    return zlib.crc32(file.read_bytes()) if readable else None


def _members(cls: type) -> Any:
    """Return all that the behaviour of a class depends on."""
    return cls.__bases__, {
        name: member
        for name, member in vars(cls).items()
        if isinstance(member, FunctionType | staticmethod | classmethod)
        or not name.startswith(("__", "_abc_"))
    }


def _workings(function: FunctionType) -> Any:
    """Return all that the behaviour of a function depends on."""
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    own = (function.__code__, function.__defaults__, function.__kwdefaults__, closure)
    if release := _release(function.__globals__.get("__name__", "")):
        return own, release
    blocks = list(_blocks(function.__code__))
    names = sorted({name for block in blocks for name in block.co_names})
    used = [(n, function.__globals__[n]) for n in names if n in function.__globals__]
    used += [("", each) for each in closure if isinstance(each, ModuleType)]
    used += _imports(blocks, function.__globals__.get("__package__"))
    # Whatever it may read from a module of the user's counts too, so `used` grows.
    opened = set()
    for _, value in used:
        if isinstance(value, ModuleType) and not _release(value.__name__):
            members = {} if value in opened else vars(value)
            used += [(name, members[name]) for name in names if name in members]
            opened.add(value)
    return own, vars(function), used


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _imports(blocks: list[CodeType], package: str | None) -> list[tuple[str, Any]]:
    """Return the modules that a function imports as it runs."""
    modules = []
    for block in blocks:
        steps = [s for s in dis.get_instructions(block) if s.opname != "EXTENDED_ARG"]
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                name = "." * level.argval + step.argval
                with suppress(ImportError):
                    modules.append((name, importlib.import_module(name, package)))
    return modules
