"""The networks and their decoding. Importing this package imports no torch; most of its modules do."""
