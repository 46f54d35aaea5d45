"""From a network to an ONNX model that is shown to give the same answers."""

import dataclasses
import importlib.metadata
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import jax2onnx
import numpy as np
import onnx_ir
import onnxruntime
from jax import Array
from onnx_ir.passes import common as passes

from envs_jax import Actions, Env, InputError, Observation
from plyzero.exporting import description, tracing
from plyzero.exporting.description import ACTIONS, BATCH, Shapes
from plyzero.networks import BUILT_IN
from plyzero.networks.interface import Variables, encode, predict
from plyzero.networks.layers import BuiltInNetwork

OPSET = 21
# Shares of an output's largest value. A faulty conversion is wrong by far more than rounding is.
_TOLERANCE, _HALF_TOLERANCE = 1e-3, 0.1
# The positions and the actions of each check.
_TRIAL = 7, 5


class Converted(NamedTuple):
    """A model, and what was learned in making it."""

    model: onnx_ir.Model
    inputs: Shapes
    outputs: Shapes
    difference: float  # the largest from JAX's outputs
    widened: bool  # whether it computes in float32 what the network does not


def convert(env: Env, network: nn.Module, variables: Variables) -> Converted:
    """Raises InputError if a user's network cannot be converted, or comes out wrong."""
    widened = isinstance(network, BuiltInNetwork) and network.config.precision != "float32"
    if widened:  # Unlike widening its trace, this leaves no constant rounded.
        network = network.clone(config=dataclasses.replace(network.config, precision="float32"))
    run = _as_function(network, variables)
    batch, actions = jax.export.symbolic_shape(f"{BATCH}, {ACTIONS}")
    inputs, one = _input_shapes(env, batch, actions), _input_shapes(env, 1, actions)
    trial = _random_inputs(env, _input_shapes(env, *_TRIAL))
    with jax.default_matmul_precision("highest"):
        expected = jax.device_get(jax.jit(run)(trial))
    names = [name for name in description.in_order(expected) if _by_position(expected[name])]

    def flat(*arrays: Array) -> list[Array]:
        found = run(dict(zip(inputs, arrays, strict=True)))
        return [found[name] for name in names]

    try:
        traced = jax.make_jaxpr(flat)(*one.values())
        model = _to_onnx(batched := tracing.over_a_batch(traced), inputs, names)
        found = _run(model, trial)
    except Exception as error:  # A user's network may fail in any way, in any of three libraries.
        reason = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"cannot write {type(network).__name__} as ONNX: {type(error).__name__}: {reason}"
        ) from error
    half = tracing.has_half_precision(traced)
    difference = _compare(network, found, expected, _HALF_TOLERANCE if half else _TOLERANCE)
    outputs = dict(zip(names, jax.eval_shape(batched, *inputs.values()), strict=True))
    return Converted(model, inputs, outputs, difference, widened or half)


def to_bytes(model: onnx_ir.Model, header: dict[str, Any]) -> bytes:
    """Writes the header into the model: as JSON for programs, and as doc strings for viewers."""
    model.producer_name, model.producer_version = "plyzero", importlib.metadata.version("plyzero")
    model.graph.name, model.doc_string = header["family"], description.in_words(header)
    model.metadata_props["plyzero"] = json.dumps(header, ensure_ascii=False)
    for side in "inputs", "outputs":
        for value in getattr(model.graph, side):
            value.doc_string = header[side][value.name]["description"]
    return bytes(onnx_ir.to_proto(model).SerializeToString())


def _as_function(
    network: nn.Module, variables: Variables
) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
    """The network from named inputs to named outputs, as the file has them."""

    def run(inputs: Mapping[str, Any]) -> dict[str, Array]:
        seen = Observation._make(map(inputs.get, Observation._fields))
        actions = Actions._make(map(inputs.get, Actions._fields))
        outputs = predict(network, variables, seen, actions)._asdict()
        extras = outputs.pop("extras") or {}
        if type(network) not in BUILT_IN.values():  # Ours hold only the trunk's activations.
            outputs |= {description.EXTRA + name: array for name, array in extras.items()}
        return {name: x for name, x in outputs.items() if x is not None and 0 not in jnp.shape(x)}

    return run


def _input_shapes(env: Env, batch: Any, actions: Any) -> Shapes:
    def one() -> tuple[Observation, Actions]:
        start = jax.tree.map(lambda x: jnp.asarray(x)[None], env.init(jax.random.key(0)))
        return encode(env, start, jnp.zeros((1, 2), jnp.int32))

    seen, described = jax.eval_shape(one)
    return {
        name: jax.ShapeDtypeStruct((*leading, *x.shape[len(leading) :]), x.dtype)
        for fields, leading in ((seen, [batch]), (described, [batch, actions]))
        for name, x in fields._asdict().items()
        if x is not None
    }


def _random_inputs(env: Env, shapes: Shapes) -> dict[str, np.ndarray]:
    """Within the contract's ranges. Unlike positions, they need no game to be compiled."""
    rng = np.random.default_rng(0)
    cells = math.prod(shapes["planes"].shape[1:3]) if "planes" in shapes else 0
    ranges: dict[str, tuple[int, int]] = {
        **dict.fromkeys(("origin", "destination", "target"), (-1, cells)),
        "number": (0, env.num_actions),
        "kind": (0, env.num_action_kinds),
        "item": (-1, shapes["items"].shape[1] if "items" in shapes else 0),
    }
    return {
        name: np.asarray(
            rng.integers(*ranges[name], x.shape) if name in ranges else rng.random(x.shape) < 0.2,
            x.dtype,
        )
        for name, x in shapes.items()
    }


def _by_position(output: Any) -> bool:
    """An extra may instead be one number for a whole batch, such as a penalty for the loss."""
    return np.shape(output)[:1] == _TRIAL[:1]


def _to_onnx(function: Callable[..., Any], inputs: Shapes, outputs: list[str]) -> onnx_ir.Model:
    model: onnx_ir.Model = jax2onnx.to_onnx(
        function,
        list(inputs.values()),
        opset=OPSET,
        input_names=list(inputs),
        output_names=outputs,
        return_mode="ir",
    )
    # Each unused constant, and each shape without a type, would bring the user a warning.
    passes.LiftSubgraphInitializersToMainGraphPass()(model)
    passes.RemoveUnusedNodesPass()(model)
    for node in model.graph.all_nodes():
        for value in node.outputs:
            value.shape = value.shape if value.type else None
    return model


def _run(model: onnx_ir.Model, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # A failure is raised anyway.
    session = onnxruntime.InferenceSession(
        onnx_ir.to_proto(model).SerializeToString(), options, ["CPUExecutionProvider"]
    )
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(inputs)), strict=True))


def _compare(
    network: nn.Module, found: Mapping[str, np.ndarray], expected: Mapping[str, Any], share: float
) -> float:
    """Returns the largest difference, unless it is more than rounding explains."""
    largest = 0.0
    for name, output in found.items():
        ours, theirs = np.asarray(output, float), np.asarray(expected[name], float)
        finite = np.isfinite(theirs)
        margin = share * np.abs(theirs[finite]).max(initial=0.01)
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, margin, equal_nan=True):
            raise InputError(
                f"cannot write {type(network).__name__} as ONNX: onnxruntime and JAX disagree on "
                f"its {name}, as they do if one position's outputs depend on the others in a batch"
            )
        largest = max(largest, np.abs(ours[finite] - theirs[finite]).max(initial=0))
    return float(largest)
