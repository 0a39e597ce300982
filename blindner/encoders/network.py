"""The encoder itself. Importing this loads torch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ..arrays import Floats
from ..errors import BlindnerError
from ..neural.runtime import AUTO, CPU, one_thread
from .pretrained import TOKENIZER, Pretrained
from .windows import Windows

_WINDOW = 256
# RoBERTa counts positions from 2.
_RESERVED_POSITIONS = 2


def resolved(device: str, precision: str) -> tuple[str, str]:
    """What `auto` means on this machine. Without its own instructions, bfloat16 is the slower."""
    if device == AUTO:
        device = "cuda" if torch.cuda.is_available() else CPU
    if precision == "auto":
        if device == CPU:
            is_native = torch.cpu._is_avx512_bf16_supported()
        else:
            is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if is_native else "float32"
    return device, precision


@cache
def depth_of(pretrained: Pretrained) -> int:
    """How many layers the encoder has."""
    folder = pretrained.folder()
    with _loading(folder):
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        depth: int = config.num_hidden_layers
    if config.is_encoder_decoder:
        raise BlindnerError(
            f"{pretrained} comes with a decoder. Name an encoder alone, as BERT is."
        )
    return depth


class Network:
    """An encoder, built only as far as the last of `layers`. Layer 0 is its embeddings."""

    def __init__(self, folder: Path, layers: Sequence[int], device: str, precision: str) -> None:
        self._layers, self._device = layers, device
        with _loading(folder):
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._model, missing = _load(folder, max(layers), device, precision)
        if missing:
            raise BlindnerError(f"The encoder in {folder} lacks the weights {missing[0]}.")
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # In a user's text, "<mask>" is six characters.
        self._tokenizer.encode_special_tokens = True
        framed = self._tokenizer.encode("a")
        inside = [i for i, special in enumerate(framed.special_tokens_mask) if not special]
        self._opening, self._closing = framed.ids[: inside[0]], framed.ids[inside[-1] + 1 :]
        positions = getattr(self._model.config, "max_position_embeddings", _WINDOW * 2)
        frame = len(self._opening) + len(self._closing)
        self._size = min(_WINDOW, positions - _RESERVED_POSITIONS) - frame

    def states(self, document: Sequence[Sequence[str]]) -> NDArray[np.float16]:
        """A row for each word: the mean of its pieces' states, or zeros if it has no piece."""
        windows = self.windows(document)
        nothing = np.empty((0, self._model.config.hidden_size), np.float32)
        with one_thread():
            pieces = np.concatenate([nothing, *map(self.read, windows.pieces)])
        largest = np.finfo(np.float16).max
        return np.asarray(np.clip(windows.pooling @ pieces, -largest, largest), np.float16)

    def windows(self, sentences: Sequence[Sequence[str]]) -> Windows:
        return Windows.of(sentences, self._tokenizer, self._size)

    def read(self, pieces: list[int]) -> Floats:
        """Each piece's state, averaged over the layers.

        A window is read alone, since padding or a batch's shape would change the rounding.
        """
        ids = torch.tensor([[*self._opening, *pieces, *self._closing]], device=self._device)
        with torch.inference_mode():
            hidden = self._model(input_ids=ids, output_hidden_states=True).hidden_states
            states = torch.cat([hidden[layer] for layer in self._layers]).float().mean(dim=0)
        first = len(self._opening)
        return np.asarray(states[first : first + len(pieces)].cpu())


def _load(folder: Path, depth: int, device: str, precision: str) -> tuple[Any, list[str]]:
    """The model, and the weights that it reads and the files lack."""
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config.num_hidden_layers = max(depth, 1)
    model, report = transformers.AutoModel.from_pretrained(
        folder,
        config=config,
        dtype=getattr(torch, precision),
        # On a CPU, plain attention is the faster at this length.
        attn_implementation="eager" if device == CPU else None,
        trust_remote_code=False,
        use_safetensors=True,
        output_loading_info=True,
    )
    missing = sorted(name for name in report["missing_keys"] if not name.startswith("pooler."))
    is_x86 = torch.backends.mkl.is_available()  # type: ignore[no-untyped-call]
    if is_x86 and (device, precision) == (CPU, "float32"):
        for name, module in list(model.named_modules()):
            if type(module) is torch.nn.Linear:
                model.set_submodule(name, _PackedLinear(module))
    return model.to(device).eval(), missing


class _PackedLinear(torch.nn.Module):
    """A linear layer on x86 whose weights are put in oneDNN's order once.

    Torch's own reorders them at every call, which takes a third of a short window's time.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _WINDOW)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        product = torch.ops.mkldnn._linear_pointwise
        outputs: torch.Tensor = product(inputs, self._weight, self.bias, "none", [], "")
        return outputs


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    """Words any failure, and keeps transformers from listing the layers left out on purpose."""
    log: Any = transformers.utils.logging
    verbosity, has_bar = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    except Exception as error:
        # transformers, tokenizers and safetensors share no class of errors.
        reason = str(error).strip().partition("\n")[0]
        raise BlindnerError(
            f"Cannot load the encoder in {folder}. Its files must be whole, and of a kind that "
            f"transformers knows, since no code of its own is run. {reason}"
        ) from error
    finally:
        log.set_verbosity(verbosity)
        if has_bar:
            log.enable_progress_bar()
