"""Ground-truth labels and their geometry."""
