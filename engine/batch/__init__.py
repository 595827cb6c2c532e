"""The pipeline that captions a library, and what it remembers between runs."""
