"""`joblib.hash` for values that hold lambdas and classes made at run time.

A fingerprint only finds stored work. It is blind to globals, helpers and files: the
cache learns of changes to those by fitting again.
"""

import inspect
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher


class Fingerprints:
    """Hashes values. Each function and class counts as it was when first met."""

    def __init__(self) -> None:
        self._known: dict[FunctionType | type, str] = {}

    def __call__(self, value: Any) -> str:
        return _Hasher(self).hash(value)

    def of_code(self, code: FunctionType | type) -> str:
        if code not in self._known:
            self._known[code] = ""  # a closure may refer to its own function
            try:
                digest = self(_describe(code))
            finally:
                del self._known[code]
            # Two classes from one factory look alike, and must not share their fits.
            twins = sum(other.startswith(digest) for other in self._known.values())
            self._known[code] = f"{digest}{twins}"
        return self._known[code]


def _describe(code: FunctionType | type) -> Any:
    package = sys.modules.get(str(code.__module__).partition(".")[0])
    name = code.__module__, code.__qualname__, str(getattr(package, "__version__", ""))
    if isinstance(code, type):
        members = [each for base in code.__mro__ for each in vars(base).values()]
        methods = [inspect.unwrap(m) for m in members if isinstance(m, FunctionType)]
        return name, [getattr(method, "__code__", None) for method in methods]
    closure = [cell.cell_contents for cell in code.__closure__ or ()]
    return name, code.__code__, code.__defaults__, code.__kwdefaults__, closure


class _Hasher(NumpyHasher):
    def __init__(self, parent: Fingerprints):
        super().__init__(coerce_mmap=True)
        self.parent = parent

    def memoize(self, obj: Any) -> None:
        # Equal values must hash alike whether or not they are one object, so only
        # objects that may refer to themselves are known by identity.
        if hasattr(obj, "__dict__") and not isinstance(obj, type):
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        if isinstance(obj, FunctionType | type):
            obj = self.parent.of_code(obj)
        elif isinstance(obj, CodeType):
            obj = (obj.co_code, obj.co_consts, obj.co_names)
        elif isinstance(obj, ModuleType):
            obj = obj.__name__
        elif isinstance(obj, frozenset):  # its order differs from process to process
            obj = set(obj)
        elif isinstance(obj, np.ma.MaskedArray):
            obj = (obj.data, obj.mask)
        super().save(obj)
