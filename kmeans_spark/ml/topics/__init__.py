"""The steps of `news` and `TopicFinder`."""
