# As look-alikes-short.yaml, but longer, with more hard shadows and a weaker pull to the start.
extends: fast
steps: 10000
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
  motion: 0.1
  shadows: 0.25
optimizer: {rate: 6.0e-4, anchor: 1.5}
foundation: {views: 2}
teacher: {sure: 0.55, doubtful: 0.33}
