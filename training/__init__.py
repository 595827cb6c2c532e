"""Training and evaluation of the captioning network."""
