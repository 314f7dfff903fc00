"""A sentence model in ONNX form. It is downloaded once, when the owner says so."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Final

from jujucore.code.index import edition_of
from jujucore.config import machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

_WEIGHTS: Final = ("onnx/model.onnx", "model.onnx")
_TOKENIZER: Final = "tokenizer.json"
_MOST_TOKENS: Final = 256
_SET_UP: Final = "The owner can run `juju setup semantic`."


def folder_of(name: str, state: Path) -> Path:
    """Where a model lies. `name` is a folder's path, or a name on the Hugging Face hub."""
    is_path = name.startswith(("/", "~"))
    return machine.real_path(name) if is_path else state / "models" / name.replace("/", "--")


def install_model(name: str, state: Path) -> Path:
    """Download the model unless it is a folder, and check that it runs."""
    folder = folder_of(name, state)
    if folder.is_relative_to(state / "models"):
        with _as_errors(f"{clipped(name)} could not be downloaded"):
            from huggingface_hub import hf_hub_download
            from huggingface_hub.errors import EntryNotFoundError

            hf_hub_download(name, _TOKENIZER, local_dir=folder)
            try:
                hf_hub_download(name, _WEIGHTS[0], local_dir=folder)
            except EntryNotFoundError:
                hf_hub_download(name, _WEIGHTS[1], local_dir=folder)
    Model(folder).embed(["A trial."])
    return folder


class Model:
    def __init__(self, folder: Path) -> None:
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / _TOKENIZER).is_file():
            message = f"There is no model with a {_WEIGHTS[1]} and a {_TOKENIZER} in {folder.name}."
            raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=_SET_UP)
        with _as_errors(f"The model in {folder.name} cannot be used"):
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(folder / _TOKENIZER)
            tokenizer.truncation, tokenizer.padding = Truncation(max_length=_MOST_TOKENS), None
            self._tokenizer = tokenizer.compile()
            stat = weights.stat()
            #: Vectors of two models cannot be compared.
            self.edition = edition_of(str(weights), stat.st_size, int(stat.st_mtime))

    def embed(self, texts: Sequence[str]) -> "NDArray[numpy.float32]":
        """A unit vector for each text. There is no batch, as padding costs more than it saves."""
        with _as_errors("The model failed"):
            import numpy

            rows = []
            for text in texts:
                ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
                known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
                given = {each.name: known[each.name] for each in self._session.get_inputs()}
                (found,) = self._session.run(None, given)[0]
                mean = found.mean(axis=0) if found.ndim > 1 else found
                rows.append(mean / max(numpy.linalg.norm(mean), 1e-9))
            return numpy.array(rows, dtype=numpy.float32)


@contextmanager
def _as_errors(problem: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        recovery = "The owner can run `juju setup semantic`, which says how to install it."
        message = f"Semantic search needs {error.name}."
        raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery) from None
    except Exception as error:  # These libraries share no narrower class.
        message = f"{problem}: {clipped(' '.join(str(error).split()), 300)}"
        raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=_SET_UP) from None
