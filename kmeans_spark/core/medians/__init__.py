"""K-medians: coordinate medians, in memory and in passes."""
