import math

from hypothesis import given
from hypothesis import strategies as st

from collab_cli.data.question import Question
from collab_cli.evaluation.studies.design import data_pool, draw_orders, draw_sets, grown
from collab_cli.evaluation.studies.diversity import jaccard_distance

seeds = st.text("abc", max_size=4)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(2, 6), seeds)
def test_sets_differ_and_are_as_many_as_can_be(pool, count, size, seed):
    sets = draw_sets(pool, count, size, seed)
    assert len(sets) == len(set(map(frozenset, sets))) == min(count, math.comb(pool, size))
    assert all(len(set(members) & set(range(pool))) == size for members in sets)
    assert sets == draw_sets(pool, count, size, seed)


@given(st.integers(1, 12), st.integers(1, 9), seeds)
def test_each_paraphrase_joins_the_original_once(pool, length, seed):
    for order in draw_orders(pool, 3, length, seed):
        members = grown(order, length)
        assert members[0] == 0
        assert len(members) == len(set(members) & set(range(pool))) == min(pool, length + 1)


@given(st.lists(st.sampled_from("qabcdefg")), st.integers(2, 9), seeds)
def test_a_larger_pool_extends_a_smaller_whatever_the_order_of_the_data(others, size, seed):
    whole = data_pool(Question("1", "q", paraphrases=tuple(others)), None, seed)
    assert whole[0] == "q"
    assert sorted(whole) == sorted({"q", *others})
    assert data_pool(Question("1", "q", paraphrases=tuple(reversed(others))), size, seed) == whole[:size]


def test_jaccard_distance():
    assert jaccard_distance({"a", "b", "c"}, {"b", "c", "d"}) == 0.5
    assert jaccard_distance(set(), set()) == 0
