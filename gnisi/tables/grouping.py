"""Two groups of rows, from one table or from two, coded alike."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gnisi.tables.coding import Groups, code
from gnisi.tables.columns import Column
from gnisi.tables.options import Options, as_texts
from gnisi.tables.picking import pick
from gnisi.tables.reading import open_table
from gnisi.tables.spelling import as_number, word_key
from gnisi.tables.spins import SpinTable
from gnisi.tables.table import Table
from lazygraph.support.errors import InputError
from lazygraph.support.wording import listed


@dataclass(frozen=True, eq=False)
class TwoGroups:
    """Both groups' rows as one `table`, their `labels`, and which rows are `in_first`."""

    table: SpinTable
    labels: tuple[str, str]
    in_first: np.ndarray

    def part(self, first: bool) -> SpinTable:
        rows, label = self.in_first == first, self.labels[0 if first else 1]
        table = self.table
        if rows.sum() < 2:
            raise InputError(
                f"{table.account.source}: the group {listed([label])} has fewer than two usable rows"
            )
        return replace(
            table,
            spins=table.spins[rows],
            graded=None,
            covariates=None if table.covariates is None else table.covariates[rows],
            account=replace(table.account, source=f"{label} in {table.account.source}"),
        )


def read_groups(data: Any, other: Any, by: str | None, groups: Any, options: Options) -> TwoGroups:
    """Two tables, named by `groups` or after their files; or one, split `by` a column."""
    labels = list(as_texts(groups))
    if (other is None) == (by is None):
        raise InputError("a comparison takes two tables, or one table and the column to split it --by")
    if by is not None:
        return _split_table(data, str(by), labels, options)
    if not labels and all(isinstance(table, str | os.PathLike) for table in (data, other)):
        stems = [Path(table).stem for table in (data, other)]
        labels = stems if stems[0] != stems[1] else []
    return _join_tables(data, other, labels, options)


def _split_table(data: Any, by: str, wanted: list[str], options: Options) -> TwoGroups:
    """The two groups of column `by`; or the two that are `wanted`; or one that is, against all other rows."""
    table = open_table(data, options)
    at = list(pick(table, [by], "--by"))
    if len(at) > 1:
        raise InputError(f"--by needs one column, but {by!r} matches {listed(table.names[k] for k in at)}")
    column = table.load(at)[0].marking_missing(options.missing)
    levels = [_level(column, label, table.source) for label in wanted] or list(range(column.levels))
    if len(set(levels)) != len(levels) or len(levels) > 2 or column.levels < 2:
        raise InputError(
            f"{table.source}: a comparison needs two groups, and {column} has {_census(column)}. "
            "Choose two with --groups, or one to compare with all other rows"
        )
    first = column.codes == levels[0]
    second = column.codes == levels[1] if len(levels) == 2 else (column.codes >= 0) & ~first
    names = [column.label(k) if column.words else f"{column.name} = {column.label(k)}" for k in levels]
    return _coded(table, options, at[0], column.name, (first, second), (*names, "the others")[:2])


def _join_tables(first: Any, second: Any, labels: list[str], options: Options) -> TwoGroups:
    """Two tables as two groups. Their variables are matched by name."""
    a, b = open_table(first, options), open_table(second, options)
    if len(labels) not in (0, 2):
        raise InputError(f"with two tables, --groups gives their two names; got {listed(labels)}")
    if (a.by_position or b.by_position) and len(a.names) != len(b.names):
        raise InputError(
            f"the two tables have {len(a.names)} and {len(b.names)} variables, and no names to match"
        )
    in_b = {name: k for k, name in enumerate(b.names)}
    # A name that is repeated in one table is repeated in the joined one, where it is refused if it is used.
    pairs = [(k, in_b[name]) for k, name in enumerate(a.names) if name in in_b]
    in_a = {a.names[k]: k for k, _ in pairs}
    pairs += [(in_a[name], k) for k, name in enumerate(b.names) if name in in_a and in_b[name] != k]
    lone = sorted(set(a.names) ^ set(b.names))
    if len(pairs) < 2:
        raise InputError(f"{a.source} has {listed(a.names, 3)}, but {b.source} has {listed(b.names, 3)}")

    def cells(at: Sequence[int]) -> list[Column]:
        halves = a.load([pairs[k][0] for k in at]), b.load([pairs[k][1] for k in at])
        return [Column.joined(parts) for parts in zip(*halves, strict=True)]

    table = Table(
        f"{a.source} and {b.source}",
        [a.names[k] for k, _ in pairs],
        a.rows + b.rows,
        cells,
        notes=tuple(dict.fromkeys(a.notes + b.notes)),
        skipped=(*a.skipped, *b.skipped, *([f"in one table only: {listed(lone)}"] if lone else [])),
        locate=lambda row: (
            f"{a.locate(row)} of the first" if row < a.rows else f"{b.locate(row - a.rows)} of the second"
        ),
        annotations=frozenset(
            k for k, (i, j) in enumerate(pairs) if i in a.annotations or j in b.annotations
        ),
        not_samples=a.not_samples + b.not_samples,
        by_position=a.by_position and b.by_position,
        bin_width=a.bin_width,
    )
    in_first = np.arange(table.rows) < a.rows
    return _coded(table, options, -1, "group", (in_first, ~in_first), tuple(labels or ("first", "second")))


def _coded(
    table: Table, options: Options, position: int, name: str, members: Any, labels: tuple[str, ...]
) -> TwoGroups:
    column = Column(name, np.select(members, [0, 1], -1), np.empty(0), labels)
    coded, rows = code(table, options, Groups(position, column))
    return TwoGroups(coded, (labels[0], labels[1]), members[0][rows])


def _level(column: Column, label: str, source: str) -> int:
    key = word_key(label) if (number := as_number(label)) is None else number
    if key not in column.keys and not column.words:
        key = {"true": 1, "false": 0}.get(word_key(label), key)  # A boolean column holds numbers.
    if key not in column.keys:
        raise InputError(f"{source}: {column} has no group {label!r}; it has {_census(column)}")
    return column.keys.index(key)


def _census(column: Column) -> str:
    largest = np.argsort(-column.counts, kind="stable")
    return listed(f"{column.label(k)} ({column.counts[k]})" for k in largest) or "no values"
