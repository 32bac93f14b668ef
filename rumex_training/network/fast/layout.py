"""What the `fast` network's output maps mean.

A leaf is found as heat at its blade's centre, and every cell near there describes the whole leaf.
The blade's axis is a doubled angle, the same from either end. Which end is the tip is a separate
answer, so that doubt about it never blurs the box. Keypoints are corrections to evenly spaced
points along that axis. Apart from all this, cells near a stem's end, a base, a vein or a tip say
so (`mark`) and point at it (`vote`), which is more exact than any estimate from the centre.
"""

STRIDE = 8
UNIT_LENGTH = 80.0  # pixels; sizes are logarithms of this
SHIFT_UNIT = 32.0  # pixels

CHANNELS = {
    "heat": 1,
    "shift": 2,  # from the cell to the box's centre
    "size": 2,  # length, width
    "axis": 2,  # cosine and sine of twice the angle
    "heading": 2,  # its component along the axis is the logit for which end is the tip
    "stem": 1,  # the logit of has_stem
    "bend": 16,  # each keypoint's correction, in lengths
    "mark": 4,
    "vote": 8,  # from the cell to each mark, in cells
}
LEAF_HEADS = ("shift", "size", "axis", "heading", "stem", "bend")

# Where keypoints lie before correction, in lengths from the centre towards the tip.
TEMPLATE = (-0.86, -0.74, -0.62, -0.5, -0.25, 0.0, 0.25, 0.5)

STEM_END_MARK, BASE_MARK, VEIN_MARK, TIP_MARK = range(4)
