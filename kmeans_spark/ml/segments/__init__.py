"""Fits, describes and applies segments. `Segmenter` and the jobs both call this."""
