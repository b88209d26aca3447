"""Running a team's ONNX file on features that are not published. docs/reference/models.md is the guide.

The server imports `inputs` and `running`. Only the child process parses a model, or loads onnx and onnxruntime.
"""
