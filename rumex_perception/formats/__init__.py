"""File formats for detections."""
