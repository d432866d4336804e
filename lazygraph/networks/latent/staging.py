"""Rewrite the recording of one pair's probability, so that a row of pairs takes few instructions."""

from typing import NamedTuple

from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ONE, ZERO, Recorder, Untraceable
from lazygraph.networks.latent.rows import AFFINE, FALLING, SQUARE

SHARED, FIRST, SECOND, BOTH = range(4)  # Which vertices of the pair a value depends on. These combine by `|`.


class Term(NamedTuple):
    """A formula of one vertex has the same `slot` whichever `side` it is about, and so is computed once."""

    slot: int
    side: int

    @property
    def varies(self) -> bool:
        """Whether it changes along a row, as only the second vertex does."""
        return self.side >= SECOND


_ZERO = Term(ZERO, SHARED)


class Staging:
    """`terms` has the place in `nodes` of each of `source`'s slots.

    `owners` gives each site's side and address, by its slot in `source`.
    """

    def __init__(self, source: Recorder, owners: dict[int, tuple[int, int]]) -> None:
        self.nodes = Recorder()
        self.sites: dict[tuple[bool, int], int] = {}  # By whether a vertex owns it, and its address.
        self.terms: list[Term] = []
        for slot, value in enumerate(source.values):
            op, *operands = source.row(slot)
            if op == Op.constant:
                term = Term(self.nodes.constant(value), SHARED)
            elif op == Op.site:
                side, address = owners[slot]
                if (key := (side != SHARED, address)) not in self.sites:
                    self.sites[key] = self.nodes.node(Op.site)
                term = Term(self.sites[key], side)
            elif op <= Op.pairs:
                raise Untraceable("it has a loop over pairs of its own")
            else:
                term = self._term(op, *(self.terms[operand] for operand in operands))
            self.terms.append(term)

    def row(self, term: Term) -> int:
        """The slot by which the pair stage reads `term` as a row."""
        return self.nodes.emit(AFFINE, ZERO, ONE, term.slot) if term.side == FIRST else term.slot

    def _term(self, op: int, a: Term, b: Term, c: Term = _ZERO, d: Term = _ZERO) -> Term:
        if op == Op.add4:
            return self._term(Op.add, self._term(Op.add, self._term(Op.add, a, b), c), d)
        if (side := a.side | b.side | c.side | d.side) != BOTH:
            return Term(self.nodes.emit(op, a.slot, b.slot, c.slot, d.slot), side)
        # The engine's fused operations come apart, since their halves may belong to different stages.
        if op == Op.multiply_add:
            return self._term(Op.add, self._term(Op.multiply, a, b), c)
        if op == Op.less_and_unequal:
            return self._term(Op.minimum, self._term(Op.less, a, b), self._term(Op.not_equal, c, d))
        if op == Op.subtract:
            return self._term(Op.add, a, self._term(Op.multiply, b, Term(self.nodes.constant(-1), SHARED)))
        if op in (Op.add, Op.multiply):
            if not a.varies or (b.varies and affine(self.nodes, b.slot)[0] != b.slot):
                a, b = b, a  # An instruction can scale and shift its first operand for nothing.
            return Term(self._sum(a, b) if op == Op.add else self._product(a, b), BOTH)
        if op == Op.divide and not a.varies:
            power, scale, offset = affine(self.nodes, b.slot)
            if (kind := self.nodes.row(power))[0] == Op.exp and scale == offset == ONE:
                return self._term(Op.multiply, Term(self.nodes.emit(FALLING, kind[1]), BOTH), a)
        return Term(self.nodes.emit(op, *map(self.row, (a, b, c, d))), BOTH)

    def _sum(self, a: Term, b: Term) -> int:
        for square, rest in (a, b), (b, a):
            op, root, addend, *_ = self.nodes.row(square.slot)
            if op == SQUARE and addend == ZERO:
                return self.nodes.emit(SQUARE, root, self.row(rest))
        if b.varies or b == _ZERO:
            return self.nodes.emit(Op.add, a.slot, b.slot)
        row, scale, offset = affine(self.nodes, a.slot)
        return self.nodes.emit(AFFINE, row, scale, self.nodes.emit(Op.add, offset, b.slot))

    def _product(self, a: Term, b: Term) -> int:
        if a == b:
            return self.nodes.emit(SQUARE, a.slot)
        if b.varies or b.slot == ONE:
            return self.nodes.emit(Op.multiply, a.slot, b.slot)
        row, scale, offset = affine(self.nodes, a.slot)
        if offset != ZERO:  # Multiplying out would spoil a difference that is exactly 0.
            row, scale = a.slot, ONE
        return self.nodes.emit(AFFINE, row, self.nodes.emit(Op.multiply, scale, b.slot))


def affine(nodes: Recorder, slot: int) -> list[int]:
    """A row, a scale and an offset that make up `slot`."""
    op, *operands = nodes.row(slot)
    return operands[:3] if op == AFFINE else [slot, ONE, ZERO]
