import pytest
from data.files import golds, read, refusal, write

from collab_cli.answers import letter
from collab_cli.data.labels import read_choices
from collab_cli.data.load import DataOptions
from collab_cli.errors import InputError
from collab_cli.evaluation.plan import Scope, make_plan

TICKETS = "text,label\nIt crashes,bug\nCharged twice,billing\n"


def test_a_file_of_labels_may_say_what_they_mean(tmp_path):
    typed = "\ufeffbug: it breaks: badly\r\n\r\n  LOC:city \r\n账单：钱\r\nother:\r\nsales\tbuying"
    assert read_choices(write(tmp_path / "a.txt", typed)) == (
        ("bug", "LOC:city", "账单", "other", "sales"),
        ("it breaks: badly", "", "钱", "", "buying"),
    )
    assert read_choices(write(tmp_path / "b.txt", "yes\nno\n")) == (("yes", "no"), ())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("bug\nsales\nBug: again", 'line 3: the label "Bug" is also on line 1'),
        ("bug, sales\n", "fewer than 2"),
        ("\n".join(map(str, range(256))), "limit of 255"),
        ("bug\n: nothing", "line 2: no label"),
        (b"caf\xe9\nbar", "not UTF-8"),
    ],
)
def test_a_faulty_file_of_labels_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_choices(write(tmp_path / "labels.txt", content))


@pytest.mark.parametrize("gold", [letter, str, "option {}".format])
def test_golds_name_any_of_255_options(tmp_path, gold):
    options = [f"option {index}" for index in range(255)]
    rows = [{"question": f"Q{at}", "choices": options, "answer": gold(at)} for at in (0, 26, 254)]
    assert golds(read(tmp_path / "q.jsonl", rows)) == [("A",), ("AA",), ("IU",)]


def test_a_set_of_labels_brings_its_meanings_and_instruction(tmp_path):
    labels = write(tmp_path / "labels.txt", "billing: money\nbug")
    first, _ = read(tmp_path / "t.csv", TICKETS, choices_from=labels, instruction="Which team?")
    assert (first.labels, first.choices, first.answers) == (True, ("billing", "bug"), ("B",))
    assert (first.meanings, first.instruction) == (("money", ""), "Which team?")
    assert "not both" in refusal(tmp_path / "t.csv", choices_from=labels, choices=("a", "b"))
    assert "--choice" in refusal(tmp_path / "t.csv", instruction="Which team?")


def test_other_meanings_or_another_instruction_are_other_data(tmp_path):
    data = str(write(tmp_path / "t.csv", TICKETS))

    def digest(**options):
        return make_plan(Scope(data, DataOptions(**options)), 0).data.sha256

    bare = digest(choices=("billing", "bug"))
    assert digest(choices_from=write(tmp_path / "a.txt", "billing\nbug")) == bare
    assert digest(choices_from=write(tmp_path / "b.txt", "billing: money\nbug")) != bare
    assert digest(choices=("billing", "bug"), instruction="Which team?") != bare


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        ("# my topics\n- billing: refunds\n- bug\n", ("billing", "bug")),
        ("1. billing\n2) bug\n", ("billing", "bug")),
        ("#urgent\n- or less\n", ("#urgent", "- or less")),
    ],
)
def test_remarks_and_list_marks_are_no_part_of_the_labels(tmp_path, typed, labels):
    assert read_choices(write(tmp_path / "a.txt", typed))[0] == labels
