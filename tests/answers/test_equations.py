import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab_cli.answers.equations import slips


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Total: 32 + 18 + 12 + 3 + 2 + 15 = 86.", [(86, 82)]),
        (r"\[ 6 \times 2,150 = 12,800 \]", [(12800, 12900)]),
        ("Cost = 10 - 2 * 3 = 24 euros", [(24, 4)]),
        ("1.19 × 3.33 = 3.96", []),
        ("6 bikes × 100 + 20 = 620", []),
        ("(2 + 3) × 4 + 1 = 21", []),
        ("2 + 3 + 4 = 5 + 4 = 9", []),
        (r"2 + 10 = 3 \cdot 4", []),
        ("1.200 + 300 = 1.500", []),
        ("0.1 + 0.1 = 20%", []),
    ],
)
def test_a_wrong_result_is_found_and_a_part_is_not_taken_for_the_whole(text, found):
    assert list(slips(text)) == found


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=9), st.integers(0, 3))
def test_any_sum_is_checked(numbers, error):
    total = sum(numbers)
    found = list(slips(f"{' + '.join(map(str, numbers))} = {total + error}"))
    assert found == [(total + error, total)] * bool(error)
