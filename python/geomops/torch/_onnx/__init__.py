"""Operators as standard ONNX, for both of torch's exporters. Such a file runs the runtime's operators, not ours."""
