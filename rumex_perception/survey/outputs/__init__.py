"""The files that a survey writes."""
