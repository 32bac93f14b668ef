"""What the `fast` network's output maps mean.

A leaf is found as heat at its blade's centre, and every cell near there describes the blade. Its
axis is a doubled angle, the same from either end. Which end is the tip is a separate answer, so
that doubt about it never blurs the box. The vein is a correction to evenly spaced points along
that axis. A stem is too thin to see from the centre, so the cells at the base describe it. Last,
cells near a stem's end, a base, a vein or a tip say so (`mark`) and point at it (`vote`), which
is more exact than any estimate from afar.

Heat says only that a broad leaf is there. Whether it is dock's is a separate answer: taught as
background, other weeds make a network blind to small docks too.
"""

STRIDE = 8
UNIT_LENGTH = 80.0  # pixels; sizes are logarithms of this
SHIFT_UNIT = 32.0  # pixels
OTHER_WEED_SCORE = 0.5  # the share of its heat that is left to a leaf which is surely no dock
SPECIES_SHOWS = (30.0, 55.0)  # the lengths in pixels at which it begins to, and does in full

CHANNELS = {
    "heat": 1,
    "shift": 2,  # from the cell to the box's centre
    "size": 2,  # length, width
    "axis": 2,  # cosine and sine of twice the angle
    "heading": 2,  # its component along the axis is the logit for which end is the tip
    "stem": 1,  # the logit of has_stem
    "stalk": 6,  # from the base to each of the stem's points
    "bend": 10,  # the correction of each of the vein's points, in lengths
    "mark": 4,
    "vote": 8,  # from the cell to each mark, in cells
    "dock": 1,  # the logit of a leaf here being dock's
}
LEAF_HEADS = ("shift", "size", "axis", "heading", "bend")  # predicted at the blade's centre
STEM_HEADS = ("stem", "stalk")  # predicted at its base
VECTORS = ("shift", "heading", "stalk", "bend", "vote")  # pairs of x and y

# Where the vein's points lie before correction, in lengths from the centre towards the tip.
TEMPLATE = (-0.5, -0.25, 0.0, 0.25, 0.5)

STEM_END_MARK, BASE_MARK, VEIN_MARK, TIP_MARK = range(4)
VEIN_MARKS = (BASE_MARK, VEIN_MARK, VEIN_MARK, VEIN_MARK, TIP_MARK)  # for each of its points
