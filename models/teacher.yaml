# The starter's teacher, with DINOv2 tuned. `shares` are for scenes, handheld, lawn_weeds.
extends: foundation
steps: 3000
batch: 64
shares: [0.84, 0.09, 0.07]
augmentation: {crop: 288, leaf_length: [50, 300], haze: 0.08, compressed: 0.12}
foundation: {crops: null}
