"""Reads and changes an ONNX file's metadata and encoder, leaving its graph as it is.

It uses protobuf alone: a robot has no `onnx`, and importing ONNX Runtime aborts on some Jetsons.
"""

from pathlib import Path
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as FieldProto
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from rumex_perception.errors import RumexError

METADATA_KEY = "rumex"

_METADATA_PROPS = 14  # its field number in onnx.proto's ModelProto
# The second look's encoder is a whole ONNX file in a field that onnx.proto lacks. So the robot
# needs only one file, and other programs see only the detector.
_ENCODER = 7001


def _message_class() -> Any:
    schema = FileDescriptorProto(name="rumex.proto", package="rumex")
    entry, model = (schema.message_type.add(name=name) for name in ("Entry", "Model"))
    entry.field.add(name="key", number=1, type=FieldProto.TYPE_BYTES)
    entry.field.add(name="value", number=2, type=FieldProto.TYPE_BYTES)
    model.field.add(name="encoder", number=_ENCODER, type=FieldProto.TYPE_BYTES)
    model.field.add(
        name="metadata",
        number=_METADATA_PROPS,
        type=FieldProto.TYPE_MESSAGE,
        type_name=".rumex.Entry",
        label=FieldProto.LABEL_REPEATED,
    )
    return message_factory.GetMessages([schema])["rumex.Model"]


_Model = _message_class()


def read_metadata(path: Path) -> str:
    for entry in _parsed(path).metadata:
        if entry.key == METADATA_KEY.encode():
            return str(entry.value.decode(errors="replace"))
    raise RumexError(  # a copy that was cut short may lack it too
        f"{path} is not a rumex model. Use one written by `rumex adapt`; "
        "if a copy was cut short, copy it again."
    )


def read_encoder(path: Path) -> bytes:
    """Empty if the file has none."""
    return bytes(_parsed(path).encoder)


def read_graph(path: Path) -> bytes:
    """The detector alone, as a runtime needs it."""
    model = _parsed(path)
    model.ClearField("encoder")
    model.ClearField("metadata")
    return bytes(model.SerializeToString())


def assembled(graph: bytes, metadata: str, encoder: bytes = b"") -> bytes:
    """A whole file. `graph` has no metadata; protobuf merges messages that follow each other."""
    rest = _Model(encoder=encoder or None)
    rest.metadata.add(key=METADATA_KEY.encode(), value=metadata.encode())
    return graph + bytes(rest.SerializeToString())


def _parsed(path: Path) -> Any:
    try:
        return _Model.FromString(path.read_bytes())
    except DecodeError as error:
        raise RumexError(
            f"{path} is not a readable ONNX file; if a copy was cut short, copy it again. ({error})"
        ) from error
