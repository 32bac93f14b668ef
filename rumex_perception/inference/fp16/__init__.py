"""Converts ONNX graphs to half precision. This needs the `onnx` package, but not torch."""
