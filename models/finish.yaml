# The starter's second stage: wider crops and larger leaves, or big blades are split in two.
extends: fast
steps: 2300
augmentation: {crop: 256, leaf_length: [65, 230], blank: 0.015}
optimizer: {rate: 1.6e-3}
