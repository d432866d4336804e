"""Delimited text, which holds either an edge list or an adjacency matrix."""

import re
import unicodedata
from dataclasses import replace

from lazygraph.files.adjacency import WIDEST_LIST, is_matrix, read_matrix
from lazygraph.files.edge_list import read_edge_list, read_networkx_list
from lazygraph.files.margins import from_header, without_remarks
from lazygraph.files.nodes import TUPLE, brief
from lazygraph.files.preamble import below_counts
from lazygraph.files.rows import Rows
from lazygraph.files.splitting import separated_by, split_rows
from lazygraph.networks.listing import Listing
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted

# `#python` may be a name, so a sign starts a comment for certain only when no word is attached to it.
_COMMENT = re.compile(r"\n *+(?:(?:[#%]++|//)(?:[ \t=*-].*)?|```\w*)$", re.M)
_KONECT = re.compile(r"% ?(bip|sym|asym) ")
# A row as Python prints a pair.
_BRACKETED = re.compile(r"^ *[(\[](.*,.*)[)\]],? *$", re.M)
_REMARK = re.compile(r'("[^"\n]*")|^#.*|(?<=\s)#(?!\w).*', re.M)
_HASHTAGS = re.compile(r"^#\w[^\s,;|]*+([ \t,;|]++)#\w", re.M)
_NETWORKX = re.compile(rf"\s*(({TUPLE}|\S+)[ \t]){{2}}\{{('.*)?\}}$", re.M)
_TUPLES = re.compile(rf"\s*{TUPLE} {TUPLE}")


def read_delimited(
    text: str, source: str, format: str | None, header: bool | None, separator: str | None
) -> Listing:
    """The network in `text`. An option that is None is found from the text."""
    if konect := _KONECT.match(text):
        if konect[1] == "bip":
            raise InputError(
                f"{source} is bipartite, and numbers each side from 1: give the two sides distinct names"
            )
        separator = separator or " "  # Its rows mix spaces and tabs.
    # Names that differ only in how an accent or a space is stored are one name.
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if any(sign in text for sign in "#%/`"):
        text = _COMMENT.sub("\n", "\n" + text)[1:]
    if _TUPLES.match(text):
        text = text if _NETWORKX.match(text) else re.sub(TUPLE, r'"\g<0>"', text)
        separator = separator or " "
    elif _BRACKETED.match(text) and _BRACKETED.fullmatch(text.rstrip().rpartition("\n")[2]):
        text = _BRACKETED.sub(lambda row: row[1].replace("'", '"'), text)
    if format != "matrix" and _NETWORKX.match(text):
        return read_networkx_list(text, source)
    rows = _without_empty_columns(_split(text, source, separator), source)
    skipped: list[str] = []
    rows = from_header(rows) if header is not False and format != "matrix" else rows
    rows, header = below_counts(rows, source, header)
    if format == "matrix" or (format is None and is_matrix(rows, source, header)):
        kind, listing = "an adjacency matrix", read_matrix(rows, source, header)
    else:
        kind, listing = "an edge list", read_edge_list(without_remarks(rows, skipped), source, header)
    notes = [f"Read as {kind}, {separated_by(rows)}.", *skipped]
    if titles := [title for title in rows.titles if title not in listing.nodes]:
        notes.append(f"Skipped {counted(len(titles), 'line')} above the table, starting {brief(titles[0])}.")
    return replace(listing, notes=(*notes, *listing.notes))


def _split(text: str, source: str, separator: str | None) -> Rows:
    """Between spaces, # starts a remark that runs to the end of the line, unless the names are hashtags."""
    if tags := "#" in text and _HASHTAGS.search(text):
        separator = separator or tags[1].strip(" ")[:1] or " "
        if separator in (" ", "space"):
            return replace(split_rows(re.sub(" +", "\t", text).encode(), source, "\t"), separator=" ")
    rows = split_rows(text.encode(), source, separator)
    if rows.separator == " " and "#" in text:
        return split_rows(_REMARK.sub(lambda match: match[1] or "", text).encode(), source, " ")
    if not tags and "\n#" in text:  # With any other separator, such a line is a remark if it is one cell.
        return split_rows(
            re.sub(f"(?m)^#[^\n{re.escape(rows.separator)}]*$", "", text).encode(), source, rows.separator
        )
    return rows


def _without_empty_columns(rows: Rows, source: str) -> Rows:
    """A spreadsheet saves empty columns. Those inside a square table stay, as they may be isolated nodes."""
    top = rows[0]
    empty = {k for k, cell in enumerate(top) if not cell}
    for row in rows:
        empty -= {k for k, cell in enumerate(row) if cell}
        if not empty or len(top) == len(rows) > WIDEST_LIST:
            return rows
    kept = ([cell for k, cell in enumerate(row) if k not in empty] for row in rows)
    return replace(Rows.of_cells(kept, rows.lines, source), separator=rows.separator, titles=rows.titles)
