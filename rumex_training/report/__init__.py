"""report.html: what a run did, in one file that needs nothing else."""
