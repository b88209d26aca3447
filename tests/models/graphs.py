"""ONNX files built by hand. Each takes the column `x`, unless it says otherwise."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node
from onnx.helper import make_tensor_value_info as value

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def tensors(**arrays):
    return [numpy_helper.from_array(np.asarray(array), name) for name, array in arrays.items()]


def model(nodes, constants=(), inputs=None, output=FLOAT, functions=(), name="graph"):
    inputs = inputs or [value("x", FLOAT, [None, 1])]
    graph = helper.make_graph(nodes, name, inputs, [value("y", output, None)], constants)
    opsets = [helper.make_opsetid(*each) for each in [("", 18), ("com.microsoft", 1), ("own", 1)]]
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=9, functions=functions
    ).SerializeToString()


def threshold(at=0.0, name="graph"):
    nodes = [node("Sub", ["x", "at"], ["lead"]), node("Sigmoid", ["lead"], ["y"])]
    return model(nodes, tensors(at=np.float32(at)), name=name)


def network(layers, rows="batch", last=None):
    """The graph that PyTorch's exporter gives for Linear and ReLU layers. `layers` are their weights and biases."""
    nodes, constants, flowing = [], {}, "input"
    for at, (weight, bias) in enumerate(layers):
        if at:
            nodes.append(node("Relu", [flowing], [flowing := f"relu_{at}"]))
        constants |= {f"{at}.weight": np.float32(weight), f"{at}.bias": np.float32(bias)}
        nodes.append(
            node("Gemm", [flowing, f"{at}.weight", f"{at}.bias"], [flowing := f"linear_{at}"], transB=1)
        )
    nodes.append(node(last or "Identity", [flowing], ["y"], **({"axis": 1} if last == "ArgMax" else {})))
    inputs = [value("input", FLOAT, [rows, np.shape(layers[0][0])[1]])]
    return model(nodes, tensors(**constants), inputs, INT64 if last == "ArgMax" else FLOAT)


def _when_above(limit, nodes, constants=()):
    """Runs the nodes, which give `bad`, in a subgraph, if any x is above the limit."""
    bad = helper.make_graph(nodes, "bad", [], [value("bad", FLOAT, None)], constants)
    good = helper.make_graph([node("Identity", ["x"], ["good"])], "good", [], [value("good", FLOAT, None)])
    outer = [
        node("ReduceMax", ["x"], ["most"], keepdims=0),
        node("Greater", ["most", "limit"], ["is_above"]),
        node("If", ["is_above"], ["chosen"], then_branch=bad, else_branch=good),
        node("Sigmoid", ["chosen"], ["y"]),
    ]
    return model(outer, tensors(limit=np.float32(limit)))


def looping(above=-np.inf):
    body = helper.make_graph(
        [node("Identity", ["going"], ["still"]), node("Sin", ["before"], ["after"])],
        "body",
        [value("turn", INT64, []), value("going", BOOL, []), value("before", FLOAT, None)],
        [value("still", BOOL, []), value("after", FLOAT, None)],
    )
    return _when_above(above, [node("Loop", ["", "is_above", "x"], ["bad"], body=body)])


def allocating(above=-np.inf, floats=25 * 10**9):
    nodes = [
        node("Expand", ["most", "size"], ["huge"]),
        node("ReduceSum", ["huge"], ["total"]),
        node("Add", ["x", "total"], ["bad"]),
    ]
    return _when_above(above, nodes, tensors(size=[floats]))


def giving_nan(above=-np.inf):
    return _when_above(above, [node("Add", ["x", "nan"], ["bad"])], tensors(nan=np.float32("nan")))


def misshapen(above=-np.inf):
    return _when_above(above, [node("Concat", ["x", "x"], ["bad"], axis=0)])


def quoting(above):
    """onnxruntime's error would quote the largest x."""
    nodes = [node("Cast", ["most"], ["at"], to=INT64), node("Gather", ["x", "at"], ["bad"])]
    return _when_above(above, nodes)


def pointing_outside(path, place):
    tensor = TensorProto(name="outside", data_type=FLOAT, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=str(path))
    if place == "graph":
        return model([node("Add", ["x", "outside"], ["y"])], [tensor])
    if place == "sparse":
        sparse = helper.make_sparse_tensor(tensor, tensors(at=[0])[0], [1])
        return model([node("Constant", [], ["y"], sparse_value=sparse)])
    if place == "function":
        return with_function(node("Constant", [], ["b"], value=tensor))
    if place == "subgraph":
        return _when_above(0, [node("Add", ["x", "outside"], ["bad"])], [tensor])
    return _when_above(0, [node("Constant", [], ["bad"], value=tensor)])


def custom(place):
    if place == "subgraph":
        return _when_above(0, [node("Gelu", ["x"], ["bad"], domain="com.microsoft")])
    if place == "text":
        return model([node("Tokenizer", ["x"], ["y"], domain="com.microsoft")])
    if place == "function":
        return with_function(node("Gelu", ["a"], ["b"], domain="com.microsoft"))
    return model([node("SimplifiedLayerNormalization", ["x", "x"], ["y"])])  # the runtime's own, in no domain


def with_function(inner):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    function = helper.make_function("own", "Step", ["a"], ["b"], [inner], opsets)
    return model([node("Step", ["x"], ["y"], domain="own")], functions=[function])
