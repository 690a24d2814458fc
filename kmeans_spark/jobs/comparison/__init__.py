"""The parts of `compare`: timed fits, their scores, and the job that reports them."""
