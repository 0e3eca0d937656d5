"""A whole deep forest as one ONNX graph: `features` [row, feature] in, `score` [row] out."""

from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper
from sklearn.pipeline import Pipeline
from xgboost import XGBClassifier

from streamdet.errors import StreamdetError
from streamdet.scorers.bundle import onnx_session
from streamdet.training.cascade.forest import STEPS_PER_UNIT, GcForest, pooling
from streamdet.training.cascade.learners import VOTE_FLOOR, Learner
from streamdet.training.cascade.trees import ensemble_attributes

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
        if isinstance(learner, Pipeline):
            scaler, linear = learner
            centred = self.add("Sub", x, self.constant(scaler.mean_))
            weights = self.constant((linear.coef_ / scaler.scale_).T)
            return self.add("Gemm", centred, weights, self.constant(linear.intercept_))
        total = self.add("TreeEnsemble", x, domain="ai.onnx.ml", **ensemble_attributes(learner))
        if isinstance(learner, XGBClassifier):
            return total
        target = self.add("Add", total, self.constant(VOTE_FLOOR))
        clutter = self.add("Sub", self.constant(1 + VOTE_FLOOR), total)
        return self.add("Log", self.add("Div", target, clutter))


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
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=10)
    onnx.checker.check_model(model)
    return model
