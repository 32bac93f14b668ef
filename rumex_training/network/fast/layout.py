"""What the `fast` network's output maps mean.

A leaf is a peak of the heatmap at its blade's centre, and the cells near the peak regress the
blade's box. The box's axis is encoded as a doubled angle, which is the same from either end. A
separate output says which end is the tip, so that uncertainty about the tip does not blur the box.

The vein is regressed as offsets from evenly spaced points along the axis. A stem is too thin to see
from the centre, so the cells at the blade's base regress it. Finally, cells near a stem's end, a
base, a vein or a tip have a heatmap (`mark`) and an offset to that point (`vote`), which refine the
keypoints.

The heatmap says only that there is a broad leaf, and a separate output says whether it is dock.
Training on other weeds as background would make the network miss small docks too.
"""

STRIDE = 8
UNIT_LENGTH = 80.0  # pixels; the `size` map holds log(side / UNIT_LENGTH)
SHIFT_UNIT = 32.0  # pixels
OTHER_WEED_SCORE = 0.5  # the factor on the score of a leaf that is certainly not dock
# The species output has no effect on leaves below the first length in pixels, and its full effect
# above the second.
SPECIES_LENGTHS = (30.0, 55.0)

CHANNELS = {
    "heat": 1,
    "shift": 2,  # from the cell to the box's centre
    "size": 2,  # length, width
    "axis": 2,  # cosine and sine of twice the angle
    "heading": 2,  # its component along the axis is the logit for which end is the tip
    "stem": 1,  # the logit of has_stem
    "stalk": 6,  # from the base to each of the stem's points
    "bend": 10,  # each vein point's offset from TEMPLATE, in leaf lengths
    "mark": 4,
    "vote": 8,  # from the cell to each mark, in cells
    "dock": 1,  # the logit that the leaf here is dock
}
LEAF_HEADS = ("shift", "size", "axis", "heading", "bend")  # predicted at the blade's centre
STEM_HEADS = ("stem", "stalk")  # predicted at the blade's base
VECTORS = ("shift", "heading", "stalk", "bend", "vote")  # pairs of x and y

# Where the vein's points lie before correction, in lengths from the centre towards the tip.
TEMPLATE = (-0.5, -0.25, 0.0, 0.25, 0.5)

STEM_END_MARK, BASE_MARK, VEIN_MARK, TIP_MARK = range(4)
VEIN_MARKS = (BASE_MARK, VEIN_MARK, VEIN_MARK, VEIN_MARK, TIP_MARK)  # one per vein point
