"""Each of the native kernels' operations against numpy, on shapes that do not fill their tiles."""

from functools import partial

import gguf
import numpy as np
import pytest
from ggml_graph import Graph, Type, quantised

from collab_cli.llama import kernels

pytestmark = pytest.mark.skipif(not kernels.instruction_sets(), reason="the kernels are for x86 Linux")


@pytest.fixture(scope="module", params=kernels.instruction_sets())
def graph_on(request):
    return partial(Graph, kernels.built(request.param))


def product(graph_on, stored, kind, inputs, threads=1):
    with graph_on(threads) as graph:
        node = graph.make("mul_mat", graph.tensor(stored, kind), graph.tensor(inputs))
        if kind == Type.Q8_0 and not graph.supports(node):
            pytest.skip("Q8_0 needs VNNI")
        return graph.compute(node, (len(inputs), len(stored)))


@pytest.mark.parametrize(("rows", "width", "tokens"), [(32, 256, 1), (133, 768, 23), (70, 256, 263)])
@pytest.mark.parametrize(
    "kind", [Type.Q4_0, Type.Q4_K, Type.Q5_K, Type.Q6_K, Type.Q8_0], ids=lambda t: t.name
)
def test_a_product_is_exact_but_for_its_rounded_inputs(graph_on, kind, rows, width, tokens):
    random = np.random.default_rng(0)
    stored = quantised(random.normal(size=(rows, width)).astype(np.float32), kind)
    # Each block of 32 is whole multiples of its own step, so rounding it loses nothing.
    steps = random.integers(-127, 128, size=(tokens, width // 32, 32))
    steps[:, :, 5] = 127
    steps[0, 1], steps[0, 2] = -127, 0
    inputs = (steps * random.lognormal(size=(tokens, width // 32, 1))).reshape(tokens, -1).astype(np.float32)
    found = product(graph_on, stored, kind, inputs, threads=2)
    expected = inputs.astype(float) @ gguf.dequantize(stored, kind).T
    assert np.abs(found - expected).max() < 1e-5 * np.abs(expected).max()
    assert np.array_equal(product(graph_on, stored, kind, inputs[-1:]), found[-1:])


def attention(graph_on, queries, keys, values, seen, columns=None, threads=1):
    """`queries` is by slice, token and head; the cache by cell and head; `seen` by slice, token, column."""
    mask = np.where(seen, 0, -np.inf).astype(np.float16)[:, None]
    with graph_on(threads) as graph:
        by_head = [graph.make("permute", graph.tensor(one), 0, 2, 1, 3) for one in (queries, keys, values)]
        if columns is None:
            node = graph.make("flash_attn_ext", *by_head, graph.tensor(mask), 0.25, 0.0, 0.0)
        else:
            lists = graph.tensor(columns.astype(np.int32))
            node = graph.make("flash_attn_ext_rows", *by_head, graph.tensor(mask), lists, 0.25, 0.0, 0.0)
        return graph.compute(node, queries.shape)


def attention_case(tokens, heads, key_heads, width, cells):
    """The tokens share the first cells, and each sees its own few of the others."""
    random = np.random.default_rng(0)
    queries = random.normal(size=(1, tokens, heads, width)).astype(np.float32)
    keys, values = random.normal(size=(2, cells, key_heads, width)).astype(np.float16)
    seen = random.random((1, tokens, cells)) < 0.3
    seen[:, :, : cells // 2], seen[:, 1:, -40:] = True, False
    return queries, keys, values, seen


SHAPES = pytest.mark.parametrize(
    "shape", [(1, 2, 2, 32, 8), (11, 8, 2, 128, 200), (13, 3, 1, 96, 256)], ids=str
)


@SHAPES
def test_attention_is_the_weighted_mean_of_the_cells_that_a_token_sees(graph_on, shape):
    queries, keys, values, seen = case = attention_case(*shape)
    keys, values = (one.astype(float).repeat(shape[1] // shape[2], axis=1) for one in (keys, values))
    weights = np.exp(0.25 * np.einsum("thd,chd->thc", queries[0], keys)) * seen[0, :, None]
    expected = np.einsum("thc,chd->thd", weights / weights.sum(-1, keepdims=True), values)
    assert np.abs(attention(graph_on, *case, threads=2)[0] - expected).max() < 1e-4


@SHAPES
def test_attention_depends_neither_on_the_cells_order_nor_on_the_other_tokens(graph_on, shape):
    queries, keys, values, seen = case = attention_case(*shape)
    together = attention(graph_on, *case)
    order = np.random.default_rng(1).permutation(len(keys))
    assert np.array_equal(
        attention(graph_on, queries, keys[order], values[order], seen[..., order]), together
    )
    # Each token as a slice of its own, with a list of its cells that -1 pads.
    columns = np.sort(np.where(seen[0], np.arange(len(keys)), -1))[:, ::-1]
    apart = attention(graph_on, queries.swapaxes(0, 1), keys, values, columns[:, None] >= 0, columns)
    assert np.array_equal(apart.swapaxes(0, 1), together)
