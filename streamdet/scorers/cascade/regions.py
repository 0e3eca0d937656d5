"""NCR and MSC: the connected regions of the strongest time-frequency points in a sliding window.

Points are 8-connected, and the Doppler axis is a circle. Each hop's columns are labelled once,
into pieces. A window then joins only the pieces that touch across the borders of its hops.
"""

from typing import NamedTuple

import numpy as np

from streamdet.jit import kernel


class Pieces(NamedTuple):
    """A ring of labelled hops. Every array starts [cell, pol]."""

    counts: np.ndarray  # [slot, (pieces, links)]
    sizes: np.ndarray  # [slot, piece]
    links: np.ndarray  # [slot, link, (piece in the hop before, piece in this one)]
    edge: np.ndarray  # [(bin, piece), K] of the newest column


def empty_pieces(cells: int, pols: int, hops: int, points: int, columns: int) -> Pieces:
    """A ring for windows of up to `hops` hops, of `columns` columns with `points` points each."""
    return Pieces(
        np.zeros((cells, pols, hops, 2), np.uint8),
        np.zeros((cells, pols, hops, points * columns), np.uint8),
        np.zeros((cells, pols, hops, points * points, 2), np.uint8),
        np.zeros((cells, pols, 2, points), np.int16),
    )


@kernel
def label_hop(
    points: np.ndarray, bins: int, pieces: Pieces, slot: int, cells: tuple[int, int]
) -> None:
    """Label the new columns' bins `points` [cell, pol, K, column] into a slot of the ring."""
    _, pols, ranks, columns = points.shape
    counts, sizes, links, edge = pieces
    parent, piece = np.empty(ranks * columns, np.int32), np.empty(ranks * columns, np.int32)
    for cell in range(*cells):
        for pol in range(pols):
            new = points[cell, pol]
            _connect(new, bins, parent)
            count = linked = 0
            for point in range(len(parent)):
                # A parent always comes before its child, so it has its piece already.
                if parent[point] == point:
                    piece[point], sizes[cell, pol, slot, count] = count, 0
                    count += 1
                else:
                    piece[point] = piece[parent[point]]
                sizes[cell, pol, slot, piece[point]] += 1
            for old in range(ranks):
                for rank in range(ranks):
                    if _touch(edge[cell, pol, 0, old], new[rank, 0], bins):
                        pair = edge[cell, pol, 1, old], piece[rank]
                        linked = _add_link(links[cell, pol, slot], linked, pair[0], pair[1])
            counts[cell, pol, slot, 0], counts[cell, pol, slot, 1] = count, linked
            for rank in range(ranks):
                edge[cell, pol, 0, rank] = new[rank, columns - 1]
                edge[cell, pol, 1, rank] = piece[(columns - 1) * ranks + rank]


@kernel
def window_regions(
    pieces: Pieces, newest: int, hops: int, cells: tuple[int, int], out: np.ndarray
) -> None:
    """out[cell, pol] = (number of regions, points in the largest) over the latest `hops` slots."""
    counts, sizes, links, _ = pieces
    _, pols, slots, most = sizes.shape
    parent, size = np.empty(hops * most, np.int32), np.empty(hops * most, np.int32)
    for cell in range(*cells):
        for pol in range(pols):
            before = first = regions = largest = 0
            slot = (newest - hops) % slots
            for hop in range(hops):
                slot = slot + 1 if slot + 1 < slots else 0
                count = int(np.intp(counts[cell, pol, slot, 0]))
                for n in range(count):
                    parent[first + n], size[first + n] = first + n, sizes[cell, pol, slot, n]
                    largest = max(largest, size[first + n])
                regions += count
                for link in range(np.intp(counts[cell, pol, slot, 1]) if hop else 0):
                    old = _root(parent, before + links[cell, pol, slot, link, 0])
                    new = _root(parent, first + links[cell, pol, slot, link, 1])
                    if old != new:
                        parent[new] = old
                        size[old] += size[new]
                        regions, largest = regions - 1, max(largest, size[old])
                before, first = first, first + count
            out[cell, pol, 0], out[cell, pol, 1] = regions, largest


@kernel
def _connect(points: np.ndarray, bins: int, parent: np.ndarray) -> None:
    """A union-find forest over one hop's points, numbered column by column."""
    ranks, columns = points.shape
    for column in range(columns):
        for rank in range(ranks):
            point = column * ranks + rank
            parent[point] = own = point
            for near in range(max(column - 1, 0), column + 1):
                for other in range(ranks if near < column else rank):
                    if _touch(points[other, near], points[rank, column], bins):
                        theirs = _root(parent, near * ranks + other)
                        parent[max(own, theirs)] = own = min(own, theirs)


@kernel
def _add_link(links: np.ndarray, count: int, old: int, new: int) -> int:
    for link in range(count):
        if links[link, 0] == old and links[link, 1] == new:
            return count
    links[count, 0], links[count, 1] = old, new
    return count + 1


@kernel
def _touch(a: int, b: int, bins: int) -> bool:
    return (a - b + 1) & (bins - 1) <= 2


@kernel
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        node = parent[node]
    return node
