# The starter's second stage, which also distils the teacher on real pictures.
# `shares` are for scenes, handheld, lawn_weeds, pictures of dock, pictures without dock.
extends: fast
steps: 4723
batch: 56
frozen: [stem]
shares: [0.53, 0.08, 0.07, 0.26, 0.06]
augmentation:
  crop: 288
  leaf_length: [50, 280]
  zoom: [0.55, 1.3]
  blank: 0.01
  haze: 0.08
  compressed: 0.12
  all_flips: true
optimizer: {rate: 3.5e-3}
foundation: {views: 2, imitation: 1, alignment: 2}
teacher: {sure: 0.55, doubtful: 0.33}
