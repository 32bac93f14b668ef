# Published figures: Tzouras et al., SCIA 2025, from iNaturalist to RoboRumex.
title: Methods
recipe: paper-domains
start: imagenet
seeds: 5
split: test
rows:
  - name: No adaptation
    method: source
    changes: {batch: 32}
    published: {poks_map: 27.15, poks_map_stem: 17.10, poks_map_vein: 38.85, oks_map: 7.75, obb_map50: 64.35}
  - name: MMD
    method: mmd
    published: {poks_map: 30.75, poks_map_stem: 18.40, poks_map_vein: 43.95, oks_map: 12.15, obb_map50: 68.80}
  - name: CycleGAN
    method: cyclegan
    changes: {batch: 32}
    published: {poks_map: 29.55, poks_map_stem: 18.55, poks_map_vein: 43.55, oks_map: 12.80, obb_map50: 75.55}
  - name: DANN
    method: dann
    published: {poks_map: 27.90, poks_map_stem: 17.30, poks_map_vein: 42.20, oks_map: 10.00, obb_map50: 69.50}
  - name: MAAD
    method: maad
    published: {poks_map: 32.25, poks_map_stem: 20.50, poks_map_vein: 44.45, oks_map: 12.85, obb_map50: 71.85}
  - name: Oracle
    method: oracle
    changes: {batch: 32}
    published: {poks_map: 34.25, poks_map_stem: 26.25, poks_map_vein: 44.30, oks_map: 13.60, obb_map50: 74.20}
