# `rumex train` for the foundation teacher's head. Labelling rescales frames to suit the teacher,
# so it trains on a narrower range of leaf lengths than a detector does.
network: foundation
steps: 2400
augmentation: {leaf_length: [70, 240], blank: 0.01}
optimizer: {rate: 2.5e-3, weight_decay: 0.1}
