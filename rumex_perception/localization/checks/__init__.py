"""Each check has one method, `check(frame, picture)`, which returns a Fault or None."""
