"""The test models. Each function returns the file for optally, that for the oracle, and any particular inputs."""

import functools
import json
import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.ops.cases import CASES
from tests.ops.fusion_cases import FUSION_CASES
from tests.ops.onnx_data import LIGHT_MODELS, light_model
from tests.ops.oracle import ModelBuilder, save_graph
from tests.support.skips import REASONS

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


def random_weight(random, shape, positive):
    """Uses He initialisation, with the fan-in on all axes but the first, so that activations keep their scale."""
    values = random.random(shape, np.float32)
    if positive:
        return values / 2 + 0.5
    bound = math.sqrt(6 / math.prod(shape[1:])) if math.prod(shape[1:]) > 1 else 0.1
    values -= 0.5
    values *= np.float32(2 * bound)
    return values


def initializer(weight, name, folder):
    """A large one gets a file of its own, which saves protobuf from copying it several times."""
    if weight.nbytes < 2**24:
        return numpy_helper.from_array(weight, name)
    location = f"{name.replace('/', '_')}.bin"
    weight.tofile(folder / location)
    tensor = onnx.TensorProto(name=name, dims=weight.shape, data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    return tensor


def case(fill, folder):
    model = ModelBuilder()
    fill(model)
    path = model.save(folder / "model.onnx")
    return path, path, model.inputs


def sample(name, folder):
    """Translates a JSON graph independently of optally. Its weights become inputs, so that both get the same."""
    path = SAMPLES / f"{name}.json"
    graph = json.loads(path.read_text())
    random = np.random.default_rng(2)
    shapes = {name: [graph["dims"].get(size, size) for size in shape] for name, shape in graph["inputs"].items()}
    inputs = {name: random.uniform(-1, 1, shape).astype(np.float32) for name, shape in shapes.items()}
    nodes = []
    for node in graph["nodes"]:
        name, op, operands = node.pop("name"), node.pop("op"), node.pop("inputs")
        for i, role in enumerate(onnx.defs.get_schema(op).inputs[: len(operands)]):
            if isinstance(operands[i], list):
                weight = random_weight(random, operands[i], role.name in ("scale", "input_var"))
                operands[i] = f"{name}.{role.name}"
                inputs[operands[i]] = weight / 4 if op == "Gemm" else weight
        nodes.append(helper.make_node(op, operands, [name], **node))
    declared = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, x.shape) for name, x in inputs.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in graph["outputs"]]
    return path, save_graph(helper.make_graph(nodes, "sample", declared, outputs), folder / "model.onnx"), inputs


def light(name, folder):
    """Gives a light model random weights and removes its final softmax: as published, it would hide most mistakes."""
    model = onnx.load(light_model(name)[0])
    graph = model.graph
    model.ir_version = 4  # From here on, weights need not be listed as inputs.
    random = np.random.default_rng(3)
    shapes = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    factors = {node.input[i] for node in graph.node if node.op_type == "BatchNormalization" for i in (1, 4)}
    multiplied = {name for node in graph.node if node.op_type == "Mul" for name in node.input}
    factors |= {node.input[0] for node in graph.node if node.op_type == "Unsqueeze" and node.output[0] in multiplied}
    reshaped = {node.input[0]: shapes[node.input[1]] for node in graph.node if node.op_type == "Reshape"}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        name, shape = node.output[0], shapes[node.input[0]]
        weight = random_weight(random, reshaped.get(name, shape), name in factors).reshape(shape)
        graph.initializer.append(initializer(weight, name, folder))
        graph.node.remove(node)
    if graph.node[-1].op_type == "Softmax":
        graph.output[0].CopyFrom(onnx.ValueInfoProto(name=graph.node.pop().input[0]))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx", folder / "model.onnx", None


def narrow_model(name):
    """Each has its architecture's operators and wiring, with fewer of the layers that only repeat."""
    import torchvision  # PyTorch is slow to import.
    from torchvision.models.convnext import CNBlockConfig

    from samples.export_model import build, example_inputs, imitate_training

    text = {"num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 64, "vocab_size": 1000}
    options = {"bert": text | {"intermediate_size": 256}, "gpt2": text, "unet": {"width": 4}}
    constructors = {
        "convnext": lambda: torchvision.models.ConvNeXt([CNBlockConfig(24, 48, 2), CNBlockConfig(48, None, 2)]),
        "densenet": lambda: torchvision.models.DenseNet(8, (2, 3, 2), 16),
        "vit": lambda: torchvision.models.VisionTransformer(64, 16, 2, 4, 64, 128),
    }
    example = example_inputs(name, batch=2, size={"bert": 24, "gpt2": 24, "inception_v3": 107}.get(name, 64))
    if name in constructors:
        return imitate_training(constructors[name](), example), example
    return build(name, **options.get(name, {})), example


def text_inputs(names, batch, tokens):
    """The first text is padded at its end, and the second at its start, which leaves GPT-2 rows without any key."""
    ids = np.random.default_rng(4).integers(5, 1000, (batch, tokens))
    mask = np.ones_like(ids)
    mask[0, -5:] = mask[1, :3] = 0
    return {name: {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2}[name] for name in names}


def exported(name, exporter, folder):
    """Those from the TorchScript exporter have an open batch size, and so shape arithmetic, as do the transformers."""
    from samples.export_model import export

    if exporter == "dynamo":
        pytest.importorskip("onnxscript")
    model, example = narrow_model(name)
    export(model, example, folder / "model.onnx", exporter, exporter == "torchscript" or name in TRANSFORMERS)
    return folder / "model.onnx", folder / "model.onnx", None if "images" in example else text_inputs(example, 3, 24)


def downloaded(repository, file):
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download(repository, file)
    except Exception as error:
        pytest.skip(f"{REASONS['download']}: {error}")


def minilm(folder):
    path = downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return path, path, text_inputs(["input_ids", "attention_mask", "token_type_ids"], 2, 16)


TRANSFORMERS = ["bert", "gpt2", "vit"]
EXPORTED = ["densenet", "efficientnet_b0", "inception_v3", "mobilenet_v3_small", "resnet50", "unet", *TRANSFORMERS]
DEPLOYED = {
    **{f"torchscript-{name}": functools.partial(exported, name, "torchscript") for name in [*EXPORTED, "convnext"]},
    **{f"dynamo-{name}": functools.partial(exported, name, "dynamo") for name in EXPORTED},
    "published-minilm": minilm,
}
MODELS = {
    **{f"case-{fill.__name__}": functools.partial(case, fill) for fill in [*CASES, *FUSION_CASES]},
    **{f"sample-{path.stem}": functools.partial(sample, path.stem) for path in sorted(SAMPLES.glob("*.json"))},
    **{f"light-{name}": functools.partial(light, name) for name in LIGHT_MODELS},
    **DEPLOYED,
}
