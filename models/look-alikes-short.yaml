# The starter's third stage, on scenes with look-alikes. It is averaged with look-alikes-long.yaml.
# `shares` are for scenes, handheld, lawn_weeds, pictures of dock, pictures without dock.
extends: fast
steps: 4000
batch: 16
frozen: [stem]
batch_statistics: frozen
shares: [0.66, 0.08, 0.05, 0.15, 0.06]
augmentation:
  crop: 256
  leaf_length: [45, 260]
  zoom: [0.55, 1.3]
  blank: 0.01
  haze: 0.08
  compressed: 0.12
  motion: 0.12
optimizer: {rate: 6.0e-4, anchor: 2}
foundation: {views: 2}
teacher: {sure: 0.55, doubtful: 0.33}
