"""The paper's three models as ONNX graphs.

Each takes `features` (frames, features) and gives `scores` (frames, people) and the paper's
`unknown` score (frames,).
"""

import json
from collections.abc import Iterable, Mapping

import numpy as np
import onnx
import onnx.parser
from numpy.typing import ArrayLike

from handgate_models.onnx_trees import Nodes, add_trees, one_thread_session
from handgate_models.paper.trees import Tree
from handgate_models.skeleton import Floats

_BATCH_FRAMES = 4096

ONE_MINUS_BEST = """
    best = ReduceMax <axes = [1], keepdims = 0> (scores)
    unknown = Sub(one, best)
"""


def build_graph(steps: str, features: int, people: int, **constants: ArrayLike) -> onnx.ModelProto:
    """`steps` is ONNX's own text syntax."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3], producer_name: "handgate">
        paper (float[frames, {features}] features)
            => (float[frames, {people}] scores, float[frames] unknown) {{ {steps} }}
    """)
    for name, value in {"one": 1, **constants}.items():
        tensor = onnx.numpy_helper.from_array(np.asarray(value, np.float32), name)
        model.graph.initializer.append(tensor)
    return model


def forest_graph(trees: Iterable[Tree], features: int, people: int) -> onnx.ModelProto:
    """Only the people in a leaf get a weight, so the size doesn't grow with the gallery."""
    forest = f"""scores = ai.onnx.ml.TreeEnsembleRegressor
        <n_targets = {people}, aggregate_function = "AVERAGE"> (features)"""
    model = build_graph(forest + ONE_MINUS_BEST, features, people)
    add_trees(model.graph.node[0], (_nodes(tree, people) for tree in trees))
    return model


def _nodes(tree: Tree, people: int) -> Nodes:
    leaves = np.flatnonzero(tree.feature < 0)
    leaves = leaves[np.argsort(tree.span[leaves, 0])]
    sizes = tree.span[:, 1] - tree.span[:, 0]
    places = np.repeat(leaves, sizes[leaves]) * people + tree.labels
    places, counts = np.unique(places, return_counts=True)
    leaf, person = np.divmod(places, people)
    splits = tree.feature, tree.threshold, tree.left, tree.left + 1
    return Nodes(*splits, leaf, person, counts / sizes[leaf])


def with_metadata(model: onnx.ModelProto, metadata: Mapping[str, object]) -> bytes:
    """The model's bytes. Each metadata value is stored as JSON."""
    onnx.helper.set_model_props(model, {key: json.dumps(v) for key, v in metadata.items()})
    serialised: bytes = model.SerializeToString()
    return serialised


class Graph:
    """One of these graphs, ready to run on one thread."""

    def __init__(self, model: bytes) -> None:
        self._session = one_thread_session(model)
        stored = self._session.get_modelmeta().custom_metadata_map
        self.metadata = {key: json.loads(value) for key, value in stored.items()}

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        """`scores` and `unknown`."""
        batches = (features[i : i + _BATCH_FRAMES] for i in range(0, len(features), _BATCH_FRAMES))
        outputs = (self._session.run(None, {"features": np.ascontiguousarray(b)}) for b in batches)
        scores, unknown = zip(*outputs, strict=True)
        return np.concatenate(scores), np.concatenate(unknown)
