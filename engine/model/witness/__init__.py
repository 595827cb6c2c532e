"""The witness: a small vision-language model, tuned to write the plain caption."""
