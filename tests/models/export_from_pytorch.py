"""Writes the files in tests/models/pytorch. The tests do not need PyTorch; this needs torch, onnx and onnxscript."""

import json
from pathlib import Path

import onnx
import torch

FOLDER = Path(__file__).parent / "pytorch"
ROWS = [[-3.0, 0.0], [1.0, 1.0], [77777.0, 0.0]]  # the columns x and z in test_running.py


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(2, 4), torch.nn.LayerNorm(4), torch.nn.GELU(), torch.nn.Linear(4, 2)
        )

    def forward(self, x):
        return self.layers(x).softmax(dim=1)


torch.manual_seed(0)
network, example = Network().eval(), (torch.zeros(2, 2),)
FOLDER.mkdir(exist_ok=True)
for name, options in {
    "fixed_rows": {},
    "any_rows": {"dynamic_shapes": [{0: torch.export.Dim("rows")}]},
    "older_exporter": {"dynamo": False},
}.items():
    torch.onnx.export(network, example, path := FOLDER / f"{name}.onnx", external_data=False, **options)
    exported = onnx.load(path)
    for node in exported.graph.node:  # stack traces, with the paths of whoever ran this
        node.ClearField("metadata_props")
    onnx.save(exported, path)
(FOLDER / "probabilities.json").write_text(json.dumps(network(torch.tensor(ROWS)).tolist()) + "\n")
