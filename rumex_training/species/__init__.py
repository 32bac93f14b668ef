"""Makes the second look that the starter ships, and that every later model inherits."""
