import pytest
from data.files import write

from collab_cli.data.question import Question
from collab_cli.data.split import CLUSTERS, read_clusters, split_subjects, subset
from collab_cli.errors import InputError


def subject(name, equals, total=25):
    return [Question(f"{name}{n}", "x = 1?" if n < equals else "Who?", subject=name) for n in range(total)]


QUESTIONS = subject("algebra", 1) + subject("geometry", 0) + subject("history", 1, total=50)


def test_a_share_on_the_threshold_is_reasoning():
    split = split_subjects(QUESTIONS)
    assert (split.reasoning, split.knowledge) == (["algebra"], ["geometry", "history"])
    assert split.equals_share == {"algebra": 0.04, "geometry": 0, "history": 0.02}
    assert split_subjects(QUESTIONS, threshold=0.02).knowledge == ["geometry"]


def test_options_count_too():
    question = Question("1", "Which?", "choice", choices=("x = 1", "no"), subject="algebra")
    assert split_subjects([question]).equals_share == {"algebra": 1}


def test_the_label_spreads_one_step_within_a_cluster():
    clusters = [["algebra", "geometry", "absent"], ["geometry", "history"]]
    assert split_subjects(QUESTIONS, clusters=clusters).reasoning == ["algebra", "geometry"]


def test_the_halves_share_out_the_questions():
    assert subset(QUESTIONS, "reasoning") + subset(QUESTIONS, "knowledge") == QUESTIONS
    with pytest.raises(InputError, match="no subject falls"):
        subset(QUESTIONS, "reasoning", threshold=1)
    with pytest.raises(InputError, match="--subject-column"):
        subset([Question("1", "Who?")], "knowledge")


def test_clusters_from_the_flag(tmp_path):
    assert (read_clusters(None), read_clusters("none")) == (CLUSTERS, ())
    for text in ('[["a", "b"]]', '\ufeff{"name": ["a", "b"]}'):
        assert read_clusters(str(write(tmp_path / "c.json", text))) == [["a", "b"]]
    with pytest.raises(InputError, match="JSON like"):
        read_clusters(str(write(tmp_path / "c.json", '["a", "b"]')))
    with pytest.raises(InputError, match="cannot be read"):
        read_clusters(str(tmp_path / "gone.json"))
