"""A second, larger writer, for voices that the corpus does not know."""
