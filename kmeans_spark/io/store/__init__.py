"""Where results live: locations on any file system, and the runs that are published there."""
