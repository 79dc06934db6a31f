"""Models of other kinds than those in contest.py, with random weights. Each is exported once, and kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import torch
import transformers
from torch import nn

from samples.export_model import Inputs, build, example_inputs, export, imitate_training

# Whole vocabularies would make a decode step little more than one product with the embedding matrix.
VOCABULARY = 8192
SMOLLM = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
PYTHIA = {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 8}
QWEN2 = {"hidden_size": 896, "intermediate_size": 4864, "num_attention_heads": 14, "num_key_value_heads": 2}
VIT_TINY = {"hidden_size": 192, "intermediate_size": 768, "num_attention_heads": 3}
MINILM = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12, "num_hidden_layers": 6}
BERT_TINY = {"hidden_size": 128, "intermediate_size": 512, "num_attention_heads": 2, "num_hidden_layers": 2}
WHISPER_TINY = {"d_model": 384, "encoder_ffn_dim": 1536, "encoder_attention_heads": 6, "encoder_layers": 4}

Example = tuple[nn.Module, Inputs]


class FirstOutput(nn.Module):
    """Calls a model of Transformers with its inputs by name."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


class DecodeStep(nn.Module):
    """As Optimum exports one: the cache's tensors are inputs, and are outputs again with one more token."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor) -> Any:
        cache: Any = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
            # update() concatenates with an empty tensor, which the file would keep as a second copy.
            cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
        logits = self.model(input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def from_config(kind: str, family: str, **options: Any) -> Any:
    return getattr(transformers, kind).from_config(transformers.AutoConfig.for_model(family, **options))


def by_name(model: nn.Module, inputs: Inputs) -> Example:
    return imitate_training(FirstOutput(model, list(inputs)), inputs), inputs


def text(family: str, tokens: int, **options: Any) -> Example:
    kind = "AutoModelForTextEncoding" if family == "t5" else "AutoModel"  # T5 has a decoder too.
    model = from_config(kind, family, vocab_size=VOCABULARY, use_cache=False, **options)
    return by_name(model, example_inputs("bert", size=tokens))


def decode(family: str, past: int, **options: Any) -> Example:
    model = from_config("AutoModelForCausalLM", family, vocab_size=VOCABULARY, **options)
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    inputs = {
        "input_ids": torch.tensor([[5]]),
        "attention_mask": torch.ones(1, past + 1, dtype=torch.int64),
        "position_ids": torch.tensor([[past]]),
    }
    for layer in range(config.num_hidden_layers):
        for role in ("key", "value"):
            size = config.hidden_size // config.num_attention_heads
            inputs[f"past_key_values.{layer}.{role}"] = torch.randn(1, heads, past, size)
    return imitate_training(DecodeStep(model), inputs), inputs


def whisper_encoder() -> Example:
    model = from_config("AutoModel", "whisper", decoder_layers=0, **WHISPER_TINY).encoder
    return by_name(model, {"input_features": torch.randn(1, 80, 3000)})


def vision(kind: str, family: str, side: int, **options: Any) -> Example:
    model = from_config(kind, family, num_labels=19, **options)
    return by_name(model, {"pixel_values": torch.randn(1, 3, side, side)})


def classifier(name: str) -> Example:
    return build(name), example_inputs(name)


PROFILED: dict[str, Callable[[], Example]] = {
    "gpt2_decode": lambda: decode("gpt2", 256, n_layer=4, bos_token_id=0, eos_token_id=0),
    "llama_decode": lambda: decode("llama", 512, num_hidden_layers=8, **SMOLLM),
    "bert_tiny": lambda: text("bert", 64, **BERT_TINY),
    "minilm": lambda: text("bert", 32, **MINILM),
    "t5_encoder": lambda: text("t5", 64),
    "llama_prefill": lambda: text("llama", 1024, num_hidden_layers=2, **SMOLLM),
    "whisper_encoder": whisper_encoder,
    "swin_t": lambda: classifier("swin_t"),
    "segformer_b0": lambda: vision("AutoModelForSemanticSegmentation", "segformer", 256),
    "googlenet": lambda: classifier("googlenet"),
    "densenet169": lambda: classifier("densenet169"),
    "squeezenet1_1": lambda: classifier("squeezenet1_1"),
    "shufflenet_v2_x1_0": lambda: classifier("shufflenet_v2_x1_0"),
}
# These show whether speed carries over to other models, for as long as nobody profiles them to improve the executor.
HELD_OUT: dict[str, Callable[[], Example]] = {
    "pythia_decode": lambda: decode("gpt_neox", 384, num_hidden_layers=6, **PYTHIA),
    "mobilevit_s": lambda: vision("AutoModelForImageClassification", "mobilevit", 256),
    "hgnet_v2": lambda: vision("AutoModelForImageClassification", "hgnet_v2", 224),
    "qwen2_decode": lambda: decode("qwen2", 256, num_hidden_layers=3, **QWEN2),
    "electra_small": lambda: text("electra", 512),
    "vit_tiny": lambda: vision("AutoModelForImageClassification", "vit", 224, **VIT_TINY),
    "densenet161": lambda: classifier("densenet161"),
    "regnet_y_800mf": lambda: classifier("regnet_y_800mf"),
}


def exported_once(name: str, folder: Path) -> Path:
    """The model's file. Its inputs are in the folder of the same name, as NAME.npy."""
    file = folder / f"{name}.onnx"
    if not file.exists():
        torch.manual_seed(0)
        model, inputs = (PROFILED | HELD_OUT)[name]()
        (folder / name).mkdir(parents=True, exist_ok=True)
        for input_name, tensor in inputs.items():
            numpy.save(folder / name / f"{input_name}.npy", tensor.numpy())
        unfinished = file.with_suffix(".part")
        export(model, inputs, unfinished)
        unfinished.rename(file)
    return file
