"""A whole deep forest as one ONNX graph: `features` [row, feature] in, `score` [row] out."""

from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, compose, helper, numpy_helper
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterInput
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.pipeline import Pipeline
from xgboost import XGBClassifier

from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import onnx_session
from streamdet.training.cascade.forest import STEPS_PER_UNIT, GcForest, pooling
from streamdet.training.cascade.learners import VOTE_FLOOR, Learner

OPSET, ML_OPSET = 21, 1
PARITY_ROWS = 20_000
TOLERANCE = 2e-3  # in log-odds
# Now and then a class vector that differs in its last bit is rounded the other way.
FLIPPED_SHARE, FLIPPED_TOLERANCE = 0.01, 0.5


def export(forest: GcForest, x: np.ndarray) -> bytes:
    """The serialised graph. Fails unless it scores the rows `x` as the native classifiers do."""
    graph = _model(forest).SerializeToString()
    x = np.ascontiguousarray(x[:: -(-len(x) // PARITY_ROWS)], np.float32)
    session = onnx_session(graph)
    native = forest.predict(x)
    error = abs(session.run(None, {"features": x})[0] - native) / np.maximum(1, abs(native) / 10)
    if np.mean(error > TOLERANCE) > FLIPPED_SHARE or not error.max() <= FLIPPED_TOLERANCE:
        raise StreamdetError(
            f"the ONNX cascade disagrees with the native one, by up to {error.max():.3g}"
        )
    return graph


class _Graph:
    """Collects nodes and constants. Methods take and return the names of tensors."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Any, dtype: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def reshape(self, x: str, columns: int) -> str:
        return self.add("Reshape", x, self.constant([-1, columns], np.int64))

    def rounded(self, vectors: list[str]) -> str:
        steps = self.constant(STEPS_PER_UNIT)
        scaled = self.add("Mul", self.add("Concat", *vectors, axis=1), steps)
        return self.add("Div", self.add("Round", scaled), steps)

    def log_odds(self, learner: Learner, x: str) -> str:
        """A classifier's class vector [row, 1]."""
        both = self._insert(_converted(learner), x)
        total = self.add("Gather", both, self.constant([1], np.int64), axis=1)
        if isinstance(learner, Pipeline | XGBClassifier):
            return total
        target = self.add("Add", total, self.constant(VOTE_FLOOR))
        clutter = self.add("Sub", self.constant(1 + VOTE_FLOOR), total)
        return self.add("Log", self.add("Div", target, clutter))

    def _insert(self, model: onnx.ModelProto, x: str) -> str:
        """Feed it `x`, and give its scores. The labels that it also makes are left unused."""
        part = compose.add_prefix_graph(model.graph, f"m{len(self.nodes)}_", inplace=True)
        self.nodes += [helper.make_node("Identity", [x], [part.input[0].name]), *part.node]
        self.constants += part.initializer
        return part.output[1].name


def _converted(learner: Learner) -> onnx.ModelProto:
    """Its second output is [row, class]: a forest's shares, and the others' margins."""
    shape, opsets = [None, learner.n_features_in_], {"": OPSET, "ai.onnx.ml": ML_OPSET}
    if isinstance(learner, XGBClassifier):
        model = convert_xgboost(learner, initial_types=[("x", BoosterInput(shape))])
        # A probability in float32 would round every sure margin to the same.
        (squash,) = (
            a for node in model.graph.node for a in node.attribute if a.name == "post_transform"
        )
        squash.s = b"NONE"
        return model
    linear = isinstance(learner, Pipeline)
    options = {id(learner[-1] if linear else learner): {"zipmap": False, "raw_scores": linear}}
    inputs = [("x", FloatTensorType(shape))]
    return convert_sklearn(learner, initial_types=inputs, options=options, target_opset=opsets)


def _model(forest: GcForest) -> onnx.ModelProto:
    graph, pooled = _Graph(), []
    for width, learner in forest.scanners:
        index = sliding_window_view(np.arange(forest.features), width)
        panes = graph.add("Gather", "features", graph.constant(index, np.int64), axis=1)
        vectors = graph.reshape(graph.log_odds(learner, graph.reshape(panes, width)), len(index))
        pool = graph.constant(pooling(len(index), forest.sizes.pool))
        pooled.append(graph.add("MatMul", vectors, pool))
    scanned = ["features", graph.rounded(pooled)] if pooled else ["features"]
    previous: list[str] = []
    for layer in forest.layers:
        handed = [graph.rounded(previous)] if previous else []
        inputs = graph.add("Concat", *scanned, *handed, axis=1)
        previous = [graph.log_odds(learner, inputs) for learner in layer]
    flat = graph.constant([-1], np.int64)
    graph.nodes.append(helper.make_node("Reshape", [graph.add("Mean", *previous), flat], ["score"]))
    body = helper.make_graph(
        graph.nodes,
        "gcforest",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["row", forest.features])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, ["row"])],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", ML_OPSET)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=10)
    onnx.checker.check_model(model)
    return model
