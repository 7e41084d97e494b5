"""Running an ONNX network on one core."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.errors import reason
from flicker.poses import Array


class Session:
    """An ONNX network that is ready to run. Raises ValueError if the bytes aren't one."""

    def __init__(self, onnx: bytes) -> None:
        import onnxruntime  # late: the parent of a pool runs no network

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's exceptions share no other base
            raise ValueError(reason(error)) from error
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self._inputs, self._outputs = ([each.name for each in ends] for ends in (inputs, outputs))
        #: If the input is float, the network takes this many colour planes instead of packed
        #: pixels.
        self._planes = inputs[0].shape[1] if inputs[0].type == "tensor(float)" else None

    @property
    def metadata(self) -> dict[str, str]:
        """The file's metadata properties."""
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, *inputs: Array) -> list[Array]:
        """The outputs, without the batch axis, for pixels (height x width x 4 bytes) or maps."""
        if self._planes:
            inputs = (inputs[0].transpose(2, 0, 1)[: self._planes].astype(np.float32, order="C"),)
        named = {name: each[None] for name, each in zip(self._inputs, inputs, strict=True)}
        return [each[0] for each in self._session.run(self._outputs, named)]


@dataclass(frozen=True, eq=False)
class Network:
    """A network as a model file stores it.

    Attributes:
        onnx: The bytes of an ONNX file.
        outputs: The names of its outputs, in order.
    """

    onnx: Array
    outputs: tuple[str, ...]

    @cached_property
    def _session(self) -> Session:
        return Session(self.onnx.tobytes())

    def __call__(self, *inputs: Array) -> dict[str, Array]:
        """The outputs by name."""
        return dict(zip(self.outputs, self._session(*inputs), strict=True))
