"""Counts requests, sectors and wavefronts in the simulator's trace, with no knowledge of layouts."""

import csv
from collections import Counter, defaultdict

KINDS = {"load": "load", "store": "store", "atomic": "atomic", "ldmatrix": "load", "stmatrix": "store"}
# The lanes whose reads of 16 bytes CDNA serves together.
CDNA_GROUPS = [
    [half + first + i for first in pair for i in range(4)]
    for half in (0, 32)
    for pair in ((0, 20), (4, 16), (8, 28), (12, 24))
]


def requests_in(path, program, lanes):
    """Yields a row of each request, and its addresses by lane. A lane's nth access is in its warp's nth."""
    requests, visits = {}, Counter()
    with path.open() as file:
        for row in csv.DictReader(file):
            if tuple(int(row[axis]) for axis in "xyz") != program:
                continue
            if row["access"] == "asynchronous copy" and row["space"] == "global":
                row["access"] = "load"
            if row["access"] not in KINDS:
                continue
            warp, lane = divmod(int(row["thread"]), lanes)
            # One lane acts for the warp in a matrix instruction, and goes through its rows in order.
            is_matrix = row["access"].endswith("matrix")
            key = row["instruction"], warp
            visit = visits[key, is_matrix or lane, is_matrix]
            visits[key, is_matrix or lane, is_matrix] += 1
            visit, lane = divmod(visit, 8) if is_matrix else (visit, lane)
            requests.setdefault((key, visit), (row, {}))[1][lane] = int(row["address"])
    return requests.values()


def lane_groups(row, addresses, target):
    size = int(row["bytes"])
    together = min(32, 128 // size)
    if row["access"] == "load" and size == 16 and target.startswith("gfx9"):
        return CDNA_GROUPS
    if row["access"] == "load" and size > 4 and target.startswith("sm"):
        pairs = [[addresses.get(lane ^ gap, own) == own for lane, own in addresses.items()] for gap in (1, 2)]
        together *= 2 if any(map(all, pairs)) else 1
    return [range(first, first + together) for first in range(0, 64, together)]


def wavefronts(row, addresses, target):
    total = 0
    for group in lane_groups(row, addresses, target):
        starts = [addresses[lane] for lane in group if lane in addresses]
        words = {byte // 4 for start in starts for byte in range(start, start + int(row["bytes"]))}
        total += max(Counter(word % 32 for word in words).values(), default=0)
    return total


def traced_counts(path, facts):
    """By line, memory and kind of access. Atomics on shared memory are left out, as `explain` leaves them."""
    counts = defaultdict(Counter)
    for row, addresses in requests_in(path, tuple(facts["example"]["program"]), facts["warp_size"]):
        key = int(row["line"]), row["space"], KINDS[row["access"]]
        if row["space"] == "global":
            counts[key]["requests"] += 1
            counts[key]["sectors"] += len(
                {address // facts["sector_bytes"] for address in addresses.values()}
            )
        elif row["access"] != "atomic":
            counts[key]["wavefronts"] += wavefronts(row, addresses, facts["target"])
    return dict(counts)


def explained_counts(facts):
    counts = defaultdict(Counter)
    for finding in facts["findings"]:
        if finding.get("requests"):
            names = ["requests", "sectors"] if finding["type"] == "global" else ["wavefronts"]
            counts[finding["line"], finding["type"], finding["kind"]].update(
                {name: finding[name] for name in names}
            )
    return dict(counts)
