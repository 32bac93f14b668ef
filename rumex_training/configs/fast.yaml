# `rumex train` for the fast network. Small crops and frozen first layers nearly double
# the images per second on a CPU.
network: fast
steps: 5000
frozen: [stem, stages.0]
augmentation: {crop: 192, leaf_length: [55, 200]}
