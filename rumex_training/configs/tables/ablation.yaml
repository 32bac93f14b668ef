# Published figures: Tzouras et al., SCIA 2025, from iNaturalist to RoboRumex.
title: MAAD's parts
recipe: paper-domains
start: imagenet
seeds: 5
split: val
rows:
  - name: A high
    method: maad
    changes: {maad: {low: 0, reversal: false, attention: false}}
    published: {oks_map: 12.85, obb_map50: 61.00}
  - name: B high, reversal
    method: maad
    changes: {maad: {low: 0, attention: false}}
    published: {oks_map: 13.25, obb_map50: 69.25}
  - name: C low
    method: maad
    changes: {maad: {high: 0, reversal: false, attention: false}}
    published: {oks_map: 11.60, obb_map50: 68.65}
  - name: D low, reversal
    method: maad
    changes: {maad: {high: 0, attention: false}}
    published: {oks_map: 14.40, obb_map50: 66.25}
  - name: E both, reversal
    method: maad
    changes: {maad: {attention: false}}
    published: {oks_map: 14.75, obb_map50: 68.30}
  - name: F both, reversal, attention
    method: maad
    changes: {maad: {attention: true}}
    published: {oks_map: 14.55, obb_map50: 72.10}
