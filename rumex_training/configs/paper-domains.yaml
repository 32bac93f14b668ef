# The published recipe as MAAD's tables use it: 16 source images and 16 field frames a step.
extends: paper
batch: 16
