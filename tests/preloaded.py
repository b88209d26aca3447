"""What each forked server would otherwise import for itself, some of it only at first use."""

import gc
from importlib import import_module

_MODULES = [
    "trueboard.app",
    "trueboard.cli",
    "trueboard.plots",
    "trueboard.storage.migrate",
    "opendp.prelude",
    "pandas",  # pyarrow imports it wherever it is installed
    "psycopg",
    "pytest",
    "sqlalchemy.dialects.postgresql.psycopg",
    "uvicorn.protocols.http.httptools_impl",
    "uvloop",
]

gc.disable()
for name in _MODULES:
    import_module(name)
gc.freeze()
gc.enable()
