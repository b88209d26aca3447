"""A vetted model in onnxruntime. It runs in the child process."""

import numpy as np
import onnxruntime

from trueboard.competitions.models.exchange import Features
from trueboard.competitions.models.feeding import Feeder
from trueboard.competitions.models.outputs import Reader
from trueboard.competitions.models.vetting import vetted

_FATAL_ONLY = 4


class Predictor:
    def __init__(self, content: bytes, features: Features, takes: str, classes: list[str]) -> None:
        model, options = vetted(content), onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        metadata = {each.key: each.value for each in model.metadata_props}
        self._feeder = Feeder(self._session.get_inputs(), metadata, features)
        self._reader = Reader(model, self._session.get_outputs(), takes, classes)

    def predict(self, features: Features) -> bytes:
        """A matrix of 64-bit floats, row after row."""
        parts = []
        for inputs, rows, wanted in self._feeder.batches(features):
            [output] = self._session.run([self._reader.name], inputs)
            parts.append(self._reader.read(output, rows)[:wanted])
        return np.concatenate(parts).astype("<f8").tobytes()
