"""The `http` protocol: REST and its relatives."""

from adapters.http.adapter import HttpAdapter

__all__ = ["HttpAdapter"]
