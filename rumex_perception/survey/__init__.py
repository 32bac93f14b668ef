"""Turns recorded drives into a map of the docks, and a review of that map into examples."""
