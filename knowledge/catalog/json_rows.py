"""Fetch many rows as a single JSON value.

Python's sqlite3 gives up the GIL at every row, and in a busy process must wait to get it back.
For the hundred hits of a search, that waiting cost more than the query, and it limited a bot to
30 questions a second.
"""

from typing import Any

from sqlalchemy import JSON, FunctionElement, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler


class JsonRows(FunctionElement[Any]):
    """`select(JsonRows(a, b))` gives one list of all `[a, b]`, in no order, or perhaps None."""

    type = JSON()
    inherit_cache = True


@compiles(JsonRows, "sqlite")
def _for_sqlite(rows: JsonRows, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite keeps JSON as text, and would quote it.
    columns = (func.json(each) if isinstance(each.type, JSON) else each for each in rows.clauses)
    return compiler.process(func.json_group_array(func.json_array(*columns)), **options)


@compiles(JsonRows, "postgresql")
def _for_postgresql(rows: JsonRows, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(func.json_agg(func.json_build_array(*rows.clauses)), **options)
