"""Image decoding, cropping, scaling and statistics."""
