"""DOT, through the Graphviz library that comes inside pygraphviz. The `dot` program is not needed."""

import html
import json
import re
import subprocess
import sys
from pathlib import Path

from lazygraph.files.nodes import mixed_listing, named
from lazygraph.networks.listing import Attributes, Listing
from lazygraph.support.errors import InputError

_SECOND_GRAPH = re.compile(r'\}[\s;]*(strict\s+)?(di)?graph(\s+(\w+|"[^"\n]*"))?\s*\{', re.I)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?|/\*.*?(?:\*/|\Z)|//[^\n]*', re.S)
_ESCAPE = re.compile(r"\\[\\nlrN]|&#?\w{1,32};")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(?P<fraction>(\.\d+)?(e[+-]\d+)?)")


def read_dot(text: str, source: str) -> Listing:
    """The network in DOT `text`, with subgraphs flattened and attribute defaults applied."""
    if _SECOND_GRAPH.search(_QUOTED.sub('""', text)):
        raise InputError(f"{source} holds several graphs: save one in a file")
    directed, nodes, edges = _parse(text, source)
    index = {name: k for k, (name, _) in enumerate(nodes)}
    node_data = [_attributes(data, name) for name, data in nodes]
    entries = [(index[u], index[v], directed, _attributes(data, "")) for u, v, data in edges]
    return named(mixed_listing(list(index), node_data, entries), "DOT")


def _parse(text: str, source: str) -> list:
    script = Path(__file__).with_name("dot_parser.py")
    memory, seconds = 2**28 + 400 * len(text), 30 + len(text) / 20_000
    vast = f"{source} describes a graph too large for a file of its size: list its edges one by one"
    try:
        command = [sys.executable, "-P", str(script), str(memory)]
        child = subprocess.run(command, input=text.encode(), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise InputError(vast) from None
    messages = child.stderr.decode(errors="replace")
    # A warning counts as an error: Graphviz only warns when it reads the name 2b as the two nodes 2 and b.
    if complaint := re.search(r"^(?:Error|Warning): (?:<?\w+>?: )?(.{1,200})", messages, re.M):
        raise InputError(f"{source}: not valid DOT: {complaint[1]}")
    if child.returncode < 0 or "memory" in messages.lower():
        raise InputError(vast)
    if child.returncode:
        raise InputError(f"{source}: Graphviz found no graph in it ({messages.strip().splitlines()[-1]})")
    return list(json.loads(child.stdout))


def _attributes(data: dict[str, str], name: str) -> Attributes:
    """DOT has only text, so numbers are told by their look. A label stays text."""
    values: dict[str, object] = {}
    for key, text in data.items():
        if key != "label" and (number := _NUMBER.fullmatch(text)):
            values[key] = float(text) if number["fraction"] else int(text)
        elif (key, text) != ("label", r"\N"):
            values[_unescape(key, name)] = _unescape(text, name)
    return values


def _unescape(text: str, name: str) -> str:
    escapes = {"\\\\": "\\", r"\N": name, r"\n": "\n", r"\l": "\n", r"\r": "\n"}
    return _ESCAPE.sub(lambda match: escapes.get(match[0], html.unescape(match[0])), text)
