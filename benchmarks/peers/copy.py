"""Copies a file to Parquet: the floor of a job that reads it and writes a row for each row."""

import sys

from benchmarks.peers.start import CUSTOMERS, read

if __name__ == "__main__":
    read(sys.argv[1], CUSTOMERS).write.parquet(sys.argv[2])
