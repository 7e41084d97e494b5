"""Running a small ONNX network on one core."""

from __future__ import annotations

from flicker.errors import reason
from flicker.poses import Array


class Network:
    """An ONNX network with one input. Raises ValueError if the bytes aren't one."""

    def __init__(self, onnx: bytes) -> None:
        import onnxruntime  # late: the parent of a pool runs no network

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's exceptions share no other base
            raise ValueError(reason(error)) from error
        self._input = self._session.get_inputs()[0].name
        self.outputs = len(self._session.get_outputs())

    @property
    def metadata(self) -> dict[str, str]:
        """The file's metadata properties."""
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, planes: Array) -> list[Array]:
        """The outputs for one picture (3 x height x width, float32), without the batch axis."""
        return [output[0] for output in self._session.run(None, {self._input: planes[None]})]
