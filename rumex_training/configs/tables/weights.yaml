# Published figures: Tzouras et al., SCIA 2025, from iNaturalist to RoboRumex.
title: MAAD's weights
recipe: paper-domains
start: imagenet
seeds: 5
split: val
rows:
  - name: High 1
    method: maad
    changes: {maad: {high: 1, low: 0, attention: false}}
    published: {oks_map: 9.10, obb_map50: 63.25}
  - name: High 0.1
    method: maad
    changes: {maad: {high: 0.1, low: 0, attention: false}}
    published: {oks_map: 12.60, obb_map50: 65.70}
  - name: High 0.01
    method: maad
    changes: {maad: {high: 0.01, low: 0, attention: false}}
    published: {oks_map: 13.40, obb_map50: 61.45}
  - name: High 0.001
    method: maad
    changes: {maad: {high: 0.001, low: 0, attention: false}}
    published: {oks_map: 13.25, obb_map50: 69.25}
  - name: Low 0.01
    method: maad
    changes: {maad: {high: 0, low: 0.01, attention: false}}
    published: {oks_map: 6.40, obb_map50: 64.85}
  - name: Low 0.001
    method: maad
    changes: {maad: {high: 0, low: 0.001, attention: false}}
    published: {oks_map: 6.70, obb_map50: 66.70}
  - name: Low 0.0001
    method: maad
    changes: {maad: {high: 0, low: 0.0001, attention: false}}
    published: {oks_map: 14.40, obb_map50: 66.25}
