"""Extra Trees that say whether a comparison is of one person. They are served as ONNX."""

from functools import cached_property
from typing import Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from handgate_models.matching import parameters
from handgate_models.skeleton import Floats

_DOUBT = 0.02  # so that no forest is surer than 50 to 1


class Forest:
    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx

    @classmethod
    def fit(cls, features: Floats, mated: NDArray[np.bool_]) -> Self | None:
        """None without comparisons of both kinds, as when everyone has a single take."""
        from skl2onnx import to_onnx  # serving needs neither
        from sklearn.ensemble import ExtraTreesClassifier

        if mated.all() or not mated.any():
            return None
        features = features.astype(np.float32)
        trees = ExtraTreesClassifier(
            parameters.TREES,
            min_samples_leaf=parameters.LEAF,
            max_features=0.3,
            class_weight="balanced",
            random_state=0,
        ).fit(features, mated.astype(np.int64))
        exported = to_onnx(trees, features[:1], name="forest", options={"zipmap": False})
        return cls(exported.SerializeToString())

    def log_odds(self, features: Floats) -> Floats:
        mated: Floats = self._session.run(["probabilities"], {"X": features.astype(np.float32)})[0]
        return np.log((mated[:, 1] + _DOUBT) / (1 + _DOUBT - mated[:, 1]))

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a few dozen rows don't repay a thread pool
        return onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"])
