# `rumex adapt` for the fast network.
network: fast
batch: 8
scenes: 600
batch_statistics: frozen
frozen: [stem]  # the first layer reads raw pixels, so updates of the usual size would ruin it
augmentation: {crop: 288, leaf_length: [60, 300], blank: 0.01}
# Without `anchor`, a long run compounds the teacher's errors and forgets what it knew of real leaves.
optimizer: {rate: 4.0e-4, anchor: 10, warmup: 0.05, average: 0.98}
# Trained on its own stem predictions, the network ends up giving every leaf a stem.
teacher: {untaught: [stem, stalk]}
# Discriminators of the published size, run on every crop, would cost more than the detector itself.
maad: {high_width: 32, low_width: 16, crops: 2}
dann: {width: 32}
cyclegan: {width: 16, blocks: 4}
