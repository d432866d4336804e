"""From a table to spins: pick the variables, give each column its role, and cut the graded ones."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gnisi.reconstruction import MAX_VARIABLES
from gnisi.tables.codings import Coding
from gnisi.tables.columns import Column
from gnisi.tables.covariates import Adjustment, is_factor
from gnisi.tables.cutting import Cut
from gnisi.tables.layouts import refuse_second_header, refuse_tallies, refuse_ticks
from gnisi.tables.options import DEFAULT_QUANTILE, Options
from gnisi.tables.picking import pick
from gnisi.tables.roles import Aside, Graded, Role, assign_roles, refuse_code
from gnisi.tables.spikes import looks_like_spikes
from gnisi.tables.spins import Account, GradedValues, SpinTable
from gnisi.tables.table import Table
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed

# Columns past the limit that are still parsed, since they may turn out to be metadata.
_ROOM_FOR_METADATA = 100
_ONE_GROUP = Aside("no values in one group")


@dataclass(frozen=True, eq=False)
class Groups:
    """A column whose groups are to be compared. Rows where it is missing belong to none of them."""

    position: int
    column: Column

    def lacks(self, variable: Column) -> bool:
        """Whether one of the groups has no value of it."""
        return any(variable.missing[self.column.codes == level].all() for level in (0, 1))


def code(table: Table, options: Options, groups: Groups | None = None) -> tuple[SpinTable, np.ndarray]:
    """The table's spins, and which of its rows they are."""
    adjust_at = list(pick(table, options.adjust, "--adjust"))
    reserved = {*adjust_at, *([groups.position] if groups else [])}
    named, left_out = _choose(table, options, reserved)
    loaded = [column.marking_missing(options.missing) for column in table.load([*named, *adjust_at])]
    columns, covariates = loaded[: len(named)], loaded[len(named) :]
    refuse_second_header(table, columns)
    refuse_tallies(table, columns)
    roles = assign_roles(table, columns, list(named.values()), options)
    columns = [
        c if c.name else replace(c, name=f"column {k + 1}") for k, c in zip(named, columns, strict=True)
    ]
    if groups:  # Its neighbours would seem to differ, being adjusted for it in one group only.
        roles = [
            _ONE_GROUP if not isinstance(role, Aside) and groups.lacks(c) else role
            for c, role in zip(columns, roles, strict=True)
        ]
    left_out += _asides(columns, roles)
    variables = [(c, role) for c, role in zip(columns, roles, strict=True) if not isinstance(role, Aside)]
    refuse_ticks(table, [column for column, _ in variables] or [c for c in columns if c.levels < 3])
    _check_variables(table, [column.name for column, _ in variables], left_out)

    kept = _Rows(table.rows, left_out)
    if groups:
        kept.drop(groups.column.missing, "in neither group")
    for covariate in covariates:
        kept.drop(covariate.missing, f"with no value of {covariate}")
    kept.drop(_empty_rows([column for column, _ in variables]), "with no value at all")
    if len(kept.indices) < 2:
        raise InputError(
            f"{table.source} has {counted(len(kept.indices), 'usable row')}, but a fit needs two"
        )

    cut = Cut(options.quantile if options.sets_cut else DEFAULT_QUANTILE, options.threshold)
    covariates = [covariate.keep(kept.indices) for covariate in covariates]
    in_full = pick(table, options.columns, "--columns") if covariates else {}
    for position, covariate in zip(adjust_at, covariates, strict=True):
        if not is_factor(covariate) and not in_full.get(position):
            refuse_code(table, covariate)
    compared = (groups.column.keep(kept.indices),) if groups else ()
    adjustment = Adjustment.of(covariates, lambda: _spins(variables, kept.indices, cut, None)[0], compared)
    spins, graded, in_fit = _adjusted(variables, cut, adjustment, compared, kept)
    coded = (*_codings(variables, graded), *([f"adjusted for {in_fit} in the fit"] if in_fit.names else []))
    shape = f"{counted(table.rows, 'sample')} × {counted(len(table.names), 'variable')}"
    result = SpinTable(
        names=tuple(column.name for column, _ in variables),
        spins=spins,
        account=Account(table.source, (shape, *table.notes), coded, tuple(left_out)),
        codings=tuple(role if isinstance(role, Coding) else None for _, role in variables),
        graded=graded,
        covariates=in_fit.regressors() if in_fit.names else None,
        adjusted=tuple(adjustment.names),
        bin_width=table.bin_width,
    )
    return result, kept.indices


class _Rows:
    """The rows still in use. Each loss is written down in `left_out`."""

    def __init__(self, count: int, left_out: list[str]) -> None:
        self.indices, self._count, self._left_out = np.arange(count), count, left_out

    def drop(self, unusable: np.ndarray, why: str) -> None:
        """`unusable` marks rows of the whole table, or of those still in use."""
        lost = unusable[self.indices] if len(unusable) == self._count else unusable
        if lost.any():
            self._left_out.append(f"{counted(int(lost.sum()), 'row')} {why}")
            self.indices = self.indices[~lost]


def _empty_rows(columns: Sequence[Column]) -> np.ndarray:
    empty = columns[0].missing
    for column in columns[1:]:
        if not empty.any():
            break
        empty &= column.missing
    return empty


def _choose(table: Table, options: Options, reserved: set[int]) -> tuple[dict[int, bool], list[str]]:
    """The positions to parse, each with whether it was named in full, and phrases for the others."""
    named = pick(table, options.columns, "--columns") or dict.fromkeys(range(len(table.names)), False)
    excluded = pick(table, [item for item in options.exclude if item not in table.not_samples], "--exclude")
    others = {
        "not picked": [k for k in range(len(table.names)) if k not in named and k not in reserved],
        "excluded": [k for k in named if k in excluded],
        "annotations": [
            k for k in named if k in table.annotations and k not in reserved and k not in excluded
        ],
    }
    left_out = list(table.skipped)
    left_out += [f"columns that are no samples: {listed(table.not_samples)}"] if table.not_samples else []
    left_out += [
        f"{why}: {listed(table.names[k] or '(unnamed)' for k in at)}" for why, at in others.items() if at
    ]
    unused = reserved | excluded.keys() | table.annotations
    named = {k: in_full for k, in_full in named.items() if k not in unused}
    if len(named) > MAX_VARIABLES + _ROOM_FOR_METADATA:
        raise _too_many(table, [table.names[k] for k in named])
    return named, left_out


def _too_many(table: Table, names: Sequence[str]) -> InputError:
    return InputError(
        f"{table.source} has {len(names):,} variables ({listed(names, 3)}); the limit is {MAX_VARIABLES:,}. "
        "Pick some with --columns: names, a pattern such as 'MRP*', or @list.txt with one name a line. "
        "If those are samples, pass --variables-in-rows"
    )


def _check_variables(table: Table, names: list[str], left_out: list[str]) -> None:
    if len(names) > MAX_VARIABLES:
        raise _too_many(table, names)
    if len(names) < 2:
        worded = any(phrase.startswith("text: ") for phrase in left_out)
        hint = " Give answers with more than two values as numbers." if worded else ""
        hint = " For spike times, give --bin-width." if looks_like_spikes(table) else hint
        raise InputError(
            f"{table.source} has {counted(len(names), 'variable')} to fit, but a network needs two.{hint}"
            + (f" Left out: {'; '.join(left_out)}" if left_out else "")
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{table.source}: repeated names ({listed(repeated)}) would make edges ambiguous. "
            "Rename the duplicates, or leave them out with --exclude"
        )


def _asides(columns: Sequence[Column], roles: Sequence[Role]) -> list[str]:
    names = defaultdict(list)
    for column, role in zip(columns, roles, strict=True):
        if isinstance(role, Aside):
            names[role.reason].append(column.name)
    return [f"{reason}: {listed(found, 30)}" for reason, found in names.items()]


def _adjusted(
    variables: Sequence[tuple[Column, Role]],
    cut: Cut,
    adjustment: Adjustment,
    compared: tuple[Column, ...],
    kept: _Rows,
) -> tuple[np.ndarray, GradedValues | None, Adjustment]:
    """The spins, the values behind them, and the part of the adjustment that the cut leaves to the fit."""
    untied = [isinstance(role, Graded) and not _tied(column) for column, role in variables]
    strata = replace(adjustment, factors=adjustment.factors + compared)
    if all(untied) and (within := _cut_within(strata, cut, kept)):
        spins, graded = _spins(variables, kept.indices, cut, within)
        return spins, graded, within.left_in(spins)
    by_group = None
    if any(untied) and compared and compared[0].counts.min() > 1:
        by_group = _cut_within(Adjustment(compared), cut, kept)
    return *_spins(variables, kept.indices, cut, by_group), adjustment


def _tied(column: Column) -> bool:
    return bool(column.counts.max() > max(1, column.observed / 10))


def _cut_within(strata: Adjustment, cut: Cut, kept: _Rows) -> Adjustment | None:
    """`strata`, if cutting untied values within them leaves every one the same share of active cells.

    That takes a quantile, and strata that are not tiny. A row alone in its stratum has nothing to be ranked
    against, and is dropped.
    """
    if not strata.names or cut.quantile is None:
        return None
    stratum = strata.strata(len(kept.indices))
    size = np.bincount(stratum)[stratum]
    inactive = (np.floor(cut.quantile * (size - 1)) + 1) / size
    alone = size == 1
    if alone.mean() > 0.05 or inactive[~alone].var() > 0.002:
        return None
    kept.drop(alone, f"with no other row of the same {listed(factor.name for factor in strata.factors)}")
    return strata.keep(~alone)


def _spins(
    variables: Sequence[tuple[Column, Role]], rows: np.ndarray, cut: Cut, within: Adjustment | None
) -> tuple[np.ndarray, GradedValues | None]:
    spins = np.empty((len(variables), len(rows)), np.int8)
    for k, (column, role) in enumerate(variables):
        if isinstance(role, Coding):
            whole = role.spins(column)
            spins[k] = whole if len(rows) == len(whole) else whole[rows]
    graded = None
    if at := [k for k, (_, role) in enumerate(variables) if isinstance(role, Graded)]:
        values = [variables[k][0].values() for k in at]
        kept = tuple(column if len(column) == len(rows) else column[rows] for column in values)
        tied = tuple(i for i, k in enumerate(at) if within and _tied(variables[k][0]))
        graded = GradedValues(np.array(at), kept, cut, within, tied)
        spins[at] = graded.spins(cut).T
    return np.ascontiguousarray(spins.T), graded


def _codings(variables: Sequence[tuple[Column, Role]], graded: GradedValues | None) -> Iterator[str]:
    names = defaultdict(list)
    for column, role in variables:
        names[role].append(column.name)
    for role, found in names.items():
        which = counted(len(found), "variable") + (f" ({listed(found)})" if len(names) > 1 else "")
        if isinstance(role, Coding):
            yield f"{which}: {role}"
        elif graded:
            ties = "" if graded.cut.quantile is None else ", unless the cut is the largest value"
            yield f"{which}: each is {graded.rule()}; a tie with the cut is inactive{ties}"
