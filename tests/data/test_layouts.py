"""Made-up rows in the published layout of each benchmark."""

import json

import pytest
from data.files import SAMPLES, golds, read, refusal, write

MANUAL = ["[X] lies in [Y].", "[Y] is the country of [X]."]
AUTO = ["You find [X] in [Y]."]
WORDINGS = {"Zed lies in [MASK].", "[MASK] is the country of Zed.", "You find Zed in [MASK]."}


def test_myriadlama_gives_the_same_fact_in_its_three_layouts(tmp_path):
    fact = {"uuid": "r1-f1", "sub_ent": "Zed", "obj_aliases": ["Norway", "no"]}
    write(
        tmp_path / "joined/templates.jsonl",
        [{"rel_hash": "r1", "manual_templates": MANUAL, "auto_templates": AUTO}],
    )
    write(tmp_path / "joined/triples.jsonl", [{**fact, "rel_hash": "r1"}])
    filled = {
        "uuid": "r1-f1",
        "answers": ["Norway", "no"],
        "manual_paraphrases": ["[MASK] is the country of Zed.", "Zed lies in [MASK]."],
        "auto_paraphrases": ["You find Zed in [MASK]."],
    }
    hub = [
        {**fact, "rel_uri": "r1", "template": template, "is_manual": template in MANUAL}
        | {"obj_ents": ["Norway"], "obj_aliases": [["Norway", "no"]]}
        for template in AUTO + MANUAL
    ]
    [question] = read(tmp_path / "joined")
    assert read(tmp_path / "facts.jsonl", [filled]) == [question]
    assert read(tmp_path / "train.parquet", hub) == [question]
    assert (question.id, question.answers) == ("r1-f1", ("Norway", "no"))
    assert {question.question, *question.paraphrases} == WORDINGS
    assert question.paraphrases[1:] == ("You find Zed in [MASK].",)


def test_myriadlama_triples_need_their_templates(tmp_path):
    triples = [{"uuid": "r1-f1", "rel_hash": "r1", "sub_ent": "Zed", "obj_aliases": ["Norway"]}]
    assert "need templates.jsonl" in refusal(tmp_path / "triples.jsonl", triples)
    write(tmp_path / "templates.jsonl", [{"rel_hash": "r2", "manual_templates": MANUAL}])
    assert 'line 1: templates.jsonl has no relation "r1"' in refusal(tmp_path / "triples.jsonl")


def test_hotpotqa_years_are_text(tmp_path):
    row = {"question": "When did the Zed bridge open?", "answer": "1911", "type": "bridge"}
    native = {**row, "_id": "5a", "level": "easy", "supporting_facts": [["Zed", 0]]}
    native["context"] = [["Zed", ["A town."]]]
    hub = {**row, "id": "5a", "level": "easy", "supporting_facts": {"title": ["Zed"], "sent_id": [0]}}
    hub["context"] = {"title": ["Zed"], "sentences": [["A town."]]}
    [question] = read(tmp_path / "native.json", json.dumps([native], indent=1))
    assert read(tmp_path / "validation.parquet", [hub]) == [question]
    assert (question.id, question.kind, question.answers) == ("5a", "text", ("1911",))
    assert question.columns == {"type": "bridge", "level": "easy"}
    assert read(tmp_path / "dev.jsonl", [row])[0].kind == "text"


def test_mmlu_csv_has_no_header_and_keeps_none_and_line_breaks(tmp_path):
    first, second = read(
        tmp_path / "human_aging_test.csv",
        '"Read this.\nWhich is it?",None,NA,007,1.50,A\nAnd now?,a,b,c,d,D\n',
    )
    assert first.question == "Read this.\nWhich is it?"
    assert first.choices == ("None", "NA", "007", "1.50")
    assert (first.subject, first.answers, second.answers) == ("human_aging", ("A",), ("D",))


def test_mmlu_on_the_hub_counts_from_0_even_where_no_answer_is_0(tmp_path):
    rows = [{"question": "Which?", "subject": "anatomy", "choices": ["1", "2", "3", "4"], "answer": 2}]
    assert golds(read(tmp_path / "test.parquet", rows)) == [("C",)]


def test_gsm8k_gold_follows_the_hashes(tmp_path):
    worked = ["2 * 617 = <<2*617=1234>>1234\n#### 1,234", "It falls.\n#### -3"]
    questions = read(tmp_path / "test.jsonl", [{"question": "How many?", "answer": text} for text in worked])
    assert golds(questions) == [("1234",), ("-3",)]
    assert (questions[0].kind, questions[0].rationale) == ("number", "2 * 617 = 1234")


@pytest.mark.parametrize(
    ("name", "cops", "expected"),
    [
        ("dev.json", [1, 4], [("A",), ("D",)]),
        ("validation.parquet", [0, 3], [("A",), ("D",)]),
        ("validation.parquet", [1, -1], [("B",), ()]),
        ("test.parquet", [-1, -1], [(), ()]),
    ],
)
def test_medmcqa_counts_from_1_and_its_hub_copy_from_0(tmp_path, name, cops, expected):
    row = {"question": "Which?", "exp": None, "subject_name": "Skin", "topic_name": None}
    row |= {"opa": "w", "opb": "x", "opc": "y", "opd": "z", "choice_type": "single"}
    questions = read(tmp_path / name, [{**row, "id": f"m{n}", "cop": cop} for n, cop in enumerate(cops)])
    assert golds(questions) == expected
    assert (questions[0].subject, questions[0].choices) == ("Skin", ("w", "x", "y", "z"))


def test_popqa_answers_are_a_list_or_a_list_in_a_string(tmp_path):
    answers = ["Ann Lee", "Lee, Ann"]
    listed = read(tmp_path / "test.jsonl", [{"question": "Who wrote Zed?", "answer": answers}])
    hub = 'id\tprop\tobj\tquestion\tpossible_answers\n7\tauthor\tAnn Lee\tWho wrote Zed?\t"{}"\n'
    printed = read(tmp_path / "test.tsv", hub.format(json.dumps(answers).replace('"', '""')))
    assert golds(listed) == golds(printed) == [tuple(answers)]
    assert printed[0].columns["prop"] == "author"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("facts.jsonl", "text"),
        ("multihop.jsonl", "text"),
        ("choice.csv", "choice"),
        ("arithmetic.jsonl", "number"),
    ],
)
def test_samples_load_whole(name, kind):
    questions = read(SAMPLES / name)
    assert len(questions) == 20
    assert all(question.kind == kind and question.answers for question in questions)
