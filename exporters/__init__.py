"""ONNX graphs of the encoder and the projector: writing, quantising and checking them."""
