"""Every fitted number that decides what is a plant.

They were chosen on the drives that docs/measurements.md names as the fitting set.
"""

from typing import NamedTuple


class VoteShape(NamedTuple):
    """Where a leaf expects its root, in blade lengths."""

    behind: float  # the distance from the leaf's lowest visible point
    along: float  # the standard deviation along the leaf's axis
    across: float


class PlantModel(NamedTuple):
    """Evidence is in nats: the log of how much better a root explains a leaf than chance does."""

    # Chosen for the least error against the marked roots of real docks.
    with_stem: VoteShape = VoteShape(0.2, 0.4, 0.2)
    without_stem: VoteShape = VoteShape(0.3, 0.45, 0.3)
    # In blade lengths. A plant's leaves lean together, so more leaves do not remove this error.
    # Chosen so that the 95% ellipse holds those roots.
    shared_error: float = 0.15

    # Chosen for plant recall and precision in single pictures. Leaves' odds are pooled as a norm
    # of this power, among leaves whose votes agree to about this many standard deviations.
    pooling_power: float = 3.0
    pooling_spread: float = 2.0

    # The rest were chosen for the most docks listed once, and the fewest other plants.
    # The nats from a sure leaf that points straight at a root, in open grass.
    leaf_evidence: float = 5.0
    # The same within a stronger rosette, whose bent and misread leaves point anywhere.
    stray_evidence: float = 0.9
    # How far such stray leaves lie from that rosette's root, in radii of the rosette.
    stray_reach: float = 1.6
    # The nats that a view must give to speak for a rosette. With fewer it speaks against it.
    rosette_cost: float = 2.3
    # The most nats that one view counts for, so that a rosette must show in many views.
    view_limit: float = 8.0
    # The log-odds for each nat by which the views exceed that cost on average.
    confidence: float = 1.2
