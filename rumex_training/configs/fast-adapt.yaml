# `rumex adapt` for the fast network.
network: fast
batch: 8
scenes: 600
batch_statistics: frozen
frozen: [stem]  # it reads raw pixels, so a step of the usual size would throw it off
augmentation: {crop: 288, leaf_length: [60, 300], blank: 0.01}
# Unanchored, a long run compounds the teacher's errors and forgets the real leaves that it knew.
optimizer: {rate: 4.0e-4, anchor: 10, warmup: 0.05, average: 0.98}
# Taught its own guesses about stems, the network ends up giving every leaf one.
teacher: {untaught: [stem, stalk]}
# The published classifiers, on every crop, would cost more than the detector itself.
maad: {high_width: 32, low_width: 16, crops: 2}
dann: {width: 32}
cyclegan: {width: 16, blocks: 4}
