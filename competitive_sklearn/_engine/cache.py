"""Keeping finished fits in a `joblib.Memory`, so that a killed search can resume."""

import pickle
import sys
import types
import zlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher
from sklearn import get_config
from sklearn.utils.validation import check_memory

from ..paths.dataset import Dataset


class Cache:
    """Looks a task up by its data, its arguments, their code and the configuration."""

    def __init__(self, memory: Any, data: Dataset):
        self.memory = check_memory(memory)
        libraries = ("competitive_sklearn", "scikit-learn", "numpy", "scipy", "pandas")
        self.context = fingerprint(
            (data, get_config(), [version(n) for n in libraries])
        )

    def call(self, function: Callable[..., Any], data: Dataset, args: Any) -> Any:
        """Return ``function(data, *args)``, a result with an attribute `failed`."""
        entry = self.memory.cache(_sealed, ignore=["compute"])
        key = fingerprint((self.context, function, args))
        try:
            stored = entry(key, lambda: function(data, *args))
            if not _is_intact(stored):
                stored = entry.call(key, lambda: function(data, *args))[0]
        except _Failed as failure:
            return failure.args[0]
        return pickle.loads(stored[1])


class _Failed(Exception):
    """Carries a result past the cache: a fit that failed once may not fail again."""


def _sealed(key: str, compute: Callable[[], Any]) -> tuple[int, bytes]:
    result = compute()
    if result.failed:
        raise _Failed(result)
    payload = pickle.dumps(result)
    return zlib.crc32(payload), payload


def _is_intact(stored: Any) -> bool:
    match stored:
        case (int(checksum), bytes(payload)):
            return zlib.crc32(payload) == checksum
    return False


def fingerprint(value: Any) -> str:
    """Hash like `joblib.hash`, but know the user's functions and classes by their code."""
    return _CodeHasher(coerce_mmap=True).hash(value)


@cache
def _release(module: str) -> str | None:
    """Return the version of the library that holds `module`; None for a user's code."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top == "competitive_sklearn":
        return ""
    package = sys.modules.get(top)
    if "-packages" in (getattr(package, "__file__", None) or ""):
        return str(getattr(package, "__version__", ""))
    return None


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


def _body(code: types.FunctionType | type) -> Any:
    """Return all that the behaviour of a user's function or class depends on."""
    if isinstance(code, type):
        kinds = (types.FunctionType, property, staticmethod, classmethod)
        plain = (int, float, str, tuple, list, np.ndarray)
        members = {
            name: getattr(member, "fget", getattr(member, "__func__", member))
            for name, member in vars(code).items()
            if isinstance(member, kinds)
            or (isinstance(member, plain) and not name.startswith("__"))
        }
        return code.__bases__, members
    used = _names_in(code.__code__) & code.__globals__.keys()
    return (
        code.__code__,
        code.__defaults__,
        code.__kwdefaults__,
        [cell.cell_contents for cell in code.__closure__ or ()],
        {name: code.__globals__[name] for name in used},
    )


class _CodeHasher(NumpyHasher):
    def __init__(self, **options: Any):
        super().__init__(**options)
        self.seen: set[Any] = set()

    def memoize(self, obj: Any) -> None:
        # Whether equal values are one object can change on the way to a worker, so
        # only objects that may refer to themselves are known by identity.
        if hasattr(obj, "__dict__") and not isinstance(obj, type):
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        if isinstance(obj, types.ModuleType):
            obj = obj.__name__
        elif isinstance(obj, types.CodeType):
            obj = (obj.co_code, obj.co_consts, obj.co_names)
        elif isinstance(obj, types.FunctionType | type):
            release = _release(obj.__module__ or "")
            body = None
            if release is None and obj not in self.seen:
                self.seen.add(obj)
                body = _body(obj)
            obj = (obj.__module__, obj.__name__, release, body)
        super().save(obj)
