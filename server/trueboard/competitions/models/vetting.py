"""What an ONNX file may hold: standard operators, and no data outside itself. It runs in the child process."""

from collections.abc import Iterator
from typing import Any

from onnx.onnx_cpp2py_export import defs, inliner
from onnx.onnx_ml_pb2 import ModelProto, NodeProto, TensorProto

from trueboard.competitions.models.exchange import Refused

_STANDARD = {"": "", "ai.onnx": "", "ai.onnx.ml": "ai.onnx.ml"}
_NOT_ONNX = "This is not an ONNX file. The competition takes a model, such as model.onnx, and no predictions."
_INSTEAD_OF_TOKENIZER = (
    ' Use StringSplit, or give the vectorizer token_pattern="[^ ]+" and pass the fitted pipeline to the Python '
    "client's submit, which does so."
)


def vetted(content: bytes) -> ModelProto:
    """The runtime must be given this object's bytes, and not the upload's, so that it reads only what was seen."""
    model = ModelProto()
    try:
        model.ParseFromString(content)
    except Exception as error:
        raise Refused(_NOT_ONNX) from error
    if not model.graph.output:
        raise Refused(_NOT_ONNX)
    model.DiscardUnknownFields()
    if model.functions:  # so that no function can pass for one of the runtime's own operators
        model.ParseFromString(inliner.inline_local_functions(model.SerializeToString(), False))
    for part in _parts(model):
        if isinstance(part, TensorProto) and (part.external_data or part.data_location):
            raise Refused(
                f"The tensor {part.name[:60]!r} points to an outside file. Save the model as one file: "
                "in PyTorch, export it with external_data=False."
            )
        if isinstance(part, NodeProto) and not _is_standard(part):
            name = f"{part.domain}.{part.op_type}".lstrip(".")
            raise Refused(
                f"{name[:100]!r} is a custom operator. Only those of ai.onnx and ai.onnx.ml are allowed."
                + (_INSTEAD_OF_TOKENIZER if part.op_type == "Tokenizer" else "")
            )
    return model


def _is_standard(node: NodeProto) -> bool:
    return node.domain in _STANDARD and defs.has_schema(node.op_type, _STANDARD[node.domain])


def _parts(message: Any) -> Iterator[Any]:
    """Every message at any depth, so that no subgraph, attribute or field of a later format is passed over."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        if not hasattr(value, "DESCRIPTOR"):
            for each in value:
                yield from _parts(each)
        elif message.HasField(field.name):
            yield from _parts(value)
