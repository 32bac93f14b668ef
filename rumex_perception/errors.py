class RumexError(Exception):
    """Something the user can put right. The message gives the cause and the remedy."""
