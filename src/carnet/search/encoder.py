"""The sentence encoder, run on this machine by onnxruntime."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from carnet.search.models import ModelFiles, ModelUnavailable, find_model

if TYPE_CHECKING:
    from carnet.search.index import Embedding
    from carnet.search.vectors import Encoded, Floats

_WINDOW = 126
_OVERLAP = 16
_MOST_CHARACTERS = 8000


class Encoder:
    """Turns text into vectors. Safe to share between threads.

    Texts are never batched: a quantised model scales its activations by the whole batch, so
    a note's vectors would depend on its neighbours.
    """

    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        del tokenizer
        frame = self._tokenizer.encode("").ids
        self._opening, self._closing = frame[:-1], frame[-1:]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(files.weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.identity: str = files.identity
        self.width: int = self._run([]).shape[1]

    def encode(self, text: str) -> "Encoded":
        """Encode a text of any length, in overlapping windows."""
        import numpy as np

        from carnet.search.vectors import Encoded, unit

        text = text[:_MOST_CHARACTERS].encode(errors="replace").decode()
        ids = self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        sums, tokens = [], []
        for start in range(0, max(len(ids) - _OVERLAP, 1), _WINDOW - _OVERLAP):
            window = ids[start : start + _WINDOW]
            states = self._run(window)
            sums.append(states.sum(axis=0))
            tokens.append(states[len(self._opening) :][_OVERLAP if start else 0 : len(window)])
        pieces = self._tokenizer.decode_tokens(ids)
        return Encoded(unit(np.sum(sums, axis=0)), unit(np.concatenate(tokens)), pieces)

    def embed(self, text: str) -> "Embedding":
        """A note's vectors, ready to store."""
        from carnet.search.vectors import pack

        return pack(self.encode(text))

    def fits(self, embedding: "Embedding") -> bool:
        """Whether stored vectors have this model's sizes."""
        from carnet.search.vectors import token_size

        whole_tokens = len(embedding.tokens) % token_size(self.width) == 0
        return whole_tokens and len(embedding.pooled) == self.width

    def _run(self, ids: list[int]) -> "Floats":
        import numpy as np

        row = np.array([self._opening + ids + self._closing], dtype=np.int64)
        known = {"input_ids": row, "attention_mask": np.ones_like(row)}
        feed = {name: known.get(name, np.zeros_like(row)) for name in self._inputs}
        return np.asarray(self._session.run(None, feed)[0][0], dtype=np.float32)


def load_encoder(models: Path, setting: str) -> Encoder:
    """Load an installed model. Never opens a connection.

    Raises:
        ModelUnavailable: The model or onnxruntime is missing or does not work.
    """
    files = find_model(models, setting)
    try:
        return Encoder(files)
    except ImportError as error:
        raise ModelUnavailable(
            f"The encoder cannot start ({error}), so search uses words. "
            "Run `pip install onnxruntime tokenizers`."
        ) from None
    except Exception as error:  # Both libraries raise bare exceptions.
        raise ModelUnavailable(
            f"{files.weights.parent} holds no sentence encoder that Carnet can run ({error}), so "
            "search uses words. Choose another model, or run `carnet model install`."
        ) from None
