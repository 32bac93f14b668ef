"""Labelled images: reading, generating and augmenting them."""
