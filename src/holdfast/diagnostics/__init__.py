"""Raw output in, short diagnosis out. Pure functions."""

from holdfast.diagnostics.diagnosis import diagnose
from holdfast.diagnostics.paging import page
from holdfast.diagnostics.values import Diagnosis, Diagnostic

__all__ = ["Diagnosis", "Diagnostic", "diagnose", "page"]
