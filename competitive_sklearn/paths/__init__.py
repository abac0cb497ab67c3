"""Fast paths: ways to fit many candidates for the price of few.

Subclass `Path` and call `register_path` to add one for your own estimator.
"""

from .base import Path, StepAside
from .planning import register_path

__all__ = ["Path", "StepAside", "register_path"]
