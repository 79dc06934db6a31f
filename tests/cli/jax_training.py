"""Profiles three steps of a small network with JAX on the CPU. The second profile does not wait for its steps."""

import sys

import jax
import jax.numpy as jnp


def loss(weights, x):
    with jax.named_scope("encoder"):
        with jax.named_scope("Dense_0"):
            hidden = x @ weights[0]
        hidden = jnp.tanh(hidden)
    with jax.named_scope("head"):
        return jnp.mean((hidden @ weights[1]) ** 2)


@jax.jit
def step(weights, x):
    return [weight - 0.1 * gradient for weight, gradient in zip(weights, jax.grad(loss)(weights, x), strict=True)]


@jax.jit
def iterate(x):
    return jax.lax.fori_loop(0, 4, lambda _, y: jnp.sin(y @ y), x)


weights, x = [jnp.ones((256, 512)), jnp.ones((512, 384))], jnp.ones((128, 256))
square, large = jnp.ones((256, 256)), jnp.ones((8192, 256))
jax.block_until_ready([step(weights, x), iterate(square), step(weights, large)])

with jax.profiler.trace(sys.argv[1], create_perfetto_trace=True):
    for number in range(3):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            jax.block_until_ready([step(weights, x), iterate(square)])

with jax.profiler.trace(sys.argv[2]):
    for number in range(3):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            weights = step(weights, large)
    jax.block_until_ready(weights)
