"""The networks. Nothing outside this package knows which one it holds."""
