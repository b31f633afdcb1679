"""What a source file defines, and how a change alters that."""

from holdfast.workspace.symbols.compare import diff_symbols, unmatched_claims
from holdfast.workspace.symbols.definitions import Symbol, outline
from holdfast.workspace.symbols.languages import supported
from holdfast.workspace.symbols.leftovers import remarks
from holdfast.workspace.symbols.syntax import syntax_error

__all__ = ["Symbol", "diff_symbols", "outline", "remarks", "supported", "syntax_error", "unmatched_claims"]
