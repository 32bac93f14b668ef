# The starter's first stage, trained on labels alone. `shares` are for scenes, handheld, lawn_weeds.
extends: fast
steps: 3039
batch: 64
frozen: [stem]
shares: [0.84, 0.09, 0.07]
augmentation: {crop: 288, leaf_length: [50, 300], blank: 0.01, haze: 0.08, compressed: 0.12}
