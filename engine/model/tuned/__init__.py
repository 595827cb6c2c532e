"""What the mimic and the witness share: a pretrained language model with low-rank changes."""
