"""Loads a trained network: ONNX on ONNX Runtime, or a user's `.keras` file on TensorFlow."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from wellscreen.errors import UserError
from wellscreen.schema import Device

# Takes one float32 batch for each of the model's inputs, in order, and gives its one output.
Network = Callable[..., np.ndarray]

_NO_GPU = (
    "'device: gpu' is set, but this job has no GPU that {runtime} can use. "
    "Run it on a GPU node with {needs} installed (see envs/gpu.yaml), or set 'device: cpu'."
)
_WRONG_MODEL = (
    "The model '{path}' takes other inputs. Name one that `wellscreen train` made for this analysis."
)


def load_network(path: Path, device: Device = "cpu") -> Network:
    """Read once for each process, and again if the file has been written over."""
    if not path.is_file():
        raise UserError(f"The model file '{path}' does not exist.")
    if path.suffix not in (".onnx", ".keras"):
        raise UserError(f"The model '{path}' must be an .onnx or a .keras file.")
    status = path.stat()
    return _load(path, device, version=(status.st_ino, status.st_mtime_ns, status.st_size))


@cache
def _load(path: Path, device: Device, version: tuple[int, ...]) -> Network:
    return _load_onnx(path, device) if path.suffix == ".onnx" else _load_keras(path, device)


def _load_onnx(path: Path, device: Device) -> Network:
    import onnxruntime

    provider = "CUDAExecutionProvider" if device == "gpu" else "CPUExecutionProvider"
    no_gpu = UserError(_NO_GPU.format(runtime="ONNX Runtime", needs="onnxruntime-gpu"))
    if provider not in onnxruntime.get_available_providers():
        raise no_gpu
    if device == "gpu":
        onnxruntime.preload_dlls()  # Finds CUDA and cuDNN where pip put them.
    options = onnxruntime.SessionOptions()
    # One thread count governs the process, and idle threads must not burn a shared node's CPU.
    options.intra_op_num_threads = cv2.getNumThreads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    failures = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[provider])
    except (
        failures.Fail,
        failures.InvalidProtobuf,
        failures.InvalidGraph,
        failures.InvalidArgument,
    ) as error:
        raise UserError(f"ONNX Runtime can't load the model '{path}': {error}") from error
    # ONNX Runtime falls back to the CPU by itself when CUDA won't start.
    if provider not in session.get_providers():
        raise no_gpu
    names = [entry.name for entry in session.get_inputs()]

    def predict(*batches: np.ndarray) -> np.ndarray:
        try:
            return session.run(None, dict(zip(names, batches, strict=True)))[0]
        except (ValueError, failures.InvalidArgument) as error:
            raise UserError(_WRONG_MODEL.format(path=path)) from error

    return predict


def read_keras(path: Path) -> Any:
    import keras

    try:
        return keras.saving.load_model(path, compile=False)
    except ValueError as error:
        raise UserError(f"'{path}' is not a Keras model: {error}") from error


def _load_keras(path: Path, device: Device) -> Network:
    try:
        import tensorflow
    except ImportError as error:
        raise UserError(
            f"'{path}' needs TensorFlow. Install wellscreen's 'train' extra, or name the .onnx file instead."
        ) from error

    if device == "gpu" and not tensorflow.config.list_physical_devices("GPU"):
        raise UserError(_NO_GPU.format(runtime="TensorFlow", needs="tensorflow[and-cuda]"))
    place = f"/{device.upper()}:0"
    with tensorflow.device(place):
        model = read_keras(path)

    def predict(*batches: np.ndarray) -> np.ndarray:
        try:
            with tensorflow.device(place):
                return np.asarray(model(list(batches) if len(batches) > 1 else batches[0], training=False))
        except ValueError as error:
            raise UserError(_WRONG_MODEL.format(path=path)) from error

    return predict
