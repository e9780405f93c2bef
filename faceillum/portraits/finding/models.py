"""MediaPipe's networks (Google, Apache-2.0): fetched once from their makers' wheel, then run.

They are kept in the folder that FACEILLUM_MODELS names, or else in the user's cache.
"""

import contextlib
import hashlib
import importlib.util
import os
import queue
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock

NEAR_FACES = "face_detection_short_range.tflite"
FAR_FACES = "face_detection_full_range_sparse.tflite"
FACE_MESH = "face_landmark.tflite"
PERSON = "selfie_segmentation.tflite"

_SHA256 = {
    NEAR_FACES: "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    FAR_FACES: "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    FACE_MESH: "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    PERSON: "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c",
}
# Later releases lack the networks. The wheel is only unzipped, so Linux's serves every system.
_RELEASES = "mediapipe>=0.10.14,<=0.10.21"
_DOWNLOAD = (
    "pip download --no-deps --only-binary=:all: --python-version=3.11 --retries=1 "
    f"--platform=manylinux2014_x86_64 --platform=manylinux_2_28_x86_64 {_RELEASES}"
)
# These govern what is installed. Here nothing is, and each file must match its hash above.
_PIP_SETTINGS = {"PIP_CONSTRAINT": os.devnull, "PIP_REQUIRE_HASHES": "0"}
_ADVICE = {  # by what pip says
    "No module named pip": f"This Python has no pip: run `{sys.executable} -m ensurepip`",
    "SSLError": "pip does not trust its index's certificate: name your site's in PIP_CERT",
    "Retrying": "pip could not reach its index: check the connection, and any proxy",
    "No matching distribution": f"pip's index has no {_RELEASES}: put such a wheel in that folder",
}

Network = Callable[[np.ndarray], list[np.ndarray]]

_idle: dict[str, queue.SimpleQueue] = {name: queue.SimpleQueue() for name in _SHA256}
_loading = threading.Lock()


class ModelsMissingError(FileNotFoundError):
    """The networks are not on this machine, and could not be fetched."""


def models_folder() -> Path:
    chosen = os.environ.get("FACEILLUM_MODELS")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("faceillum")


def fetch_models() -> Path:
    """The folder of the networks, after fetching any that are missing or damaged."""
    folder = models_folder()
    if _all_intact(folder):
        return folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"), tempfile.TemporaryDirectory(dir=folder) as scratch:
            if not _all_intact(folder):  # unless another process has just fetched them
                _unpack(_wheel(folder, Path(scratch)), Path(scratch), folder)
    except ModelsMissingError:
        raise
    except OSError as error:
        advice = "Set FACEILLUM_MODELS to a folder that can be written to, and has room"
        raise _missing(f"{error}. {advice}") from None
    return folder


def invoke(name: str, image: np.ndarray) -> list[np.ndarray]:
    """A network's outputs for one float32 RGB image of its input's size."""
    try:
        network = _idle[name].get_nowait()  # loading is slow, and two threads cannot share one
    except queue.Empty:
        network = _load(name)
    results = network(image)
    _idle[name].put(network)
    return results


def _missing(reason: str) -> ModelsMissingError:
    return ModelsMissingError(
        f"the face models are not in {models_folder()} and could not be fetched. {reason}. "
        "Or run `faceillum models` on another machine, copy the folder that it names to this one, "
        "and set FACEILLUM_MODELS to the copy"
    )


def _has_hash(file: Path, sha256: str) -> bool:
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == sha256


def _all_intact(folder: Path) -> bool:
    return all(_has_hash(folder / name, sha256) for name, sha256 in _SHA256.items())


def _wheel(folder: Path, scratch: Path) -> Path:
    """The makers' wheel: one that the user put in the folder, or one from their pip's index."""
    if wheels := sorted(folder.glob("mediapipe-*.whl")):
        return wheels[0]
    pip = subprocess.run(
        [sys.executable, "-I", "-m", *_DOWNLOAD.split(), f"--dest={scratch}"],
        env=os.environ | _PIP_SETTINGS,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if wheels := list(scratch.glob("*.whl")):
        return wheels[0]
    last_words = pip.stderr.strip().rpartition("\n")[2]
    fitting = (advice for sign, advice in _ADVICE.items() if sign in pip.stderr)
    raise _missing(next(fitting, f"pip says '{last_words}'"))


def _unpack(wheel: Path, scratch: Path, folder: Path) -> None:
    """Each file appears whole and checked, or not at all."""
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if (name := member.rpartition("/")[2]) in _SHA256:
                file = Path(archive.extract(member, scratch))
                if _has_hash(file, _SHA256[name]):
                    file.replace(folder / name)
    if not _all_intact(folder):
        raise _missing(
            f"{wheel.name} does not hold them with the expected hashes: "
            f"put a wheel of {_RELEASES} from its makers in that folder, and no other"
        )


def _load(name: str) -> Network:
    with _loading:
        content = (fetch_models() / name).read_bytes()
        if importlib.util.find_spec("ai_edge_litert"):
            return _with_litert(content)
        from .without_litert import load

        return load(content)


def _with_litert(content: bytes) -> Network:
    from ai_edge_litert.interpreter import Interpreter

    with _without_native_logging():
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def run(image: np.ndarray) -> list[np.ndarray]:
        interpreter.set_tensor(source, image[None])
        interpreter.invoke()
        return [interpreter.get_tensor(output)[0] for output in outputs]

    return run


@contextlib.contextmanager
def _without_native_logging() -> Iterator[None]:
    """LiteRT greets from C++, which a notebook would show as a red box."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
