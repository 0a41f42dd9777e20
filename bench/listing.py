"""Many rows in one process for each engine, as the sweep and the training suite time them."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from expressions import REUSE_MEMORY
from timing import Settings, run

Figures = Any  # What bench/ops prints for a row, or None.


@dataclass(frozen=True)
class Row:
    """What bench/ops describes."""

    label: str
    expr: str
    file: str
    steps: list[str] = field(default_factory=list)
    wrt: list[str] = field(default_factory=list)
    rate: float = 0


def time_rows(settings: Settings, rows: Sequence[Row], peers: Sequence[str], seconds: float) -> list[list[Figures]]:
    """Return the figures of weft for each row, and then those of each peer."""
    listing = settings.work / "listing.json"
    listing.write_text(json.dumps([asdict(row) for row in rows]))
    ours = json.loads(run([str(settings.work / "ops"), str(seconds), str(listing)], settings.threads).out)
    theirs = [settings.run_peer("listing_peer.py", p, str(seconds), listing, variables=REUSE_MEMORY) for p in peers]
    return [ours, *theirs]


def check_answers(rows: Sequence[Row], figures: Sequence[Sequence[Figures]]) -> None:
    """Fail unless some peer has weft's answer, for each row that weft and a peer can do."""
    differing = []
    for row, weft, *peers in zip(rows, *figures, strict=True):
        digests = [peer["digest"] for peer in peers if peer and weft and peer["dtype"] == weft["dtype"]]
        if digests and not any(math.isclose(digest, weft["digest"], rel_tol=1e-3) for digest in digests):
            differing.append(f"{row.label}: weft gives {weft['digest']}, and the peers {digests}")
    if differing:
        raise ValueError("\n".join(differing))
