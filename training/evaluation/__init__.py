"""The scoring suites. Each is a function of (captioner, data, split, wording) that returns a `Result`."""
