# Published figures: Tzouras et al., SCIA 2025, from iNaturalist to RoboRumex.
title: Domain statistics
recipe: paper-domains
start: imagenet
statistics:
  Leaves an image: [10, 5]
  Leaf width, % of the image: [39, 28]
  Leaf height, % of the image: [36, 17]
  Mean intensity: [105.65, 63.40]
  Brightness: [0.46, 0.29]
  Mean Sobel magnitude: [0.34, 0.19]
