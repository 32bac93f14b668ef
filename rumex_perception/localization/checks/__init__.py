"""Each check's `check(frame, picture)` returns a Fault or None.

The check of stamps takes only the stamp, because it runs before a frame's geometry is known.
"""
