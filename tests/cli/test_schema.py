"""Typed answers through real llama.cpp. A scripted model's next piece follows from its last."""

import csv
import json
from pathlib import Path

import jsonschema
import pytest
from pydantic import BaseModel
from tiny import complete, engine_for, job_for

from collab_cli import Collab
from collab_cli.engine.grammar import Grammar
from collab_cli.engine.request import Request
from collab_cli.methods.fields.draft import Draft
from collab_cli.methods.fields.filled import voted
from collab_cli.schemas.schema import read_schema
from collab_cli.schemas.values import places

# After a space: a town, "y" for yes, or "n" for no and null. "d" says that a field is a detail.
AFFIRMS = {":": " ", " ": {"d": 1e-6, '"Lyon"': 0.6, "y": 0.3, "n": 0.1}, '"Lyon"': "}"}
DENIES = {":": " ", " ": {"d": 1e-6, '"Lyon"': 0.6, "y": 0.1, "n": 0.3}, '"Lyon"': "}"}
CLOSED = {
    "type": "object",
    "properties": {
        "kind": {"enum": ["a", "ab", 3]},
        "code": {"type": "string", "pattern": "^[A-Z]{2}-\\d\\d$"},
        "lines": {
            "type": "array",
            "maxItems": 2,
            "items": {
                "properties": {"n": {"type": "integer", "minimum": 2, "maximum": 9}},
                "required": ["n"],
            },
        },
        "ok": {"type": "boolean"},
    },
    "required": ["kind", "code", "lines"],
}


def test_a_value_has_its_confidence_and_quote(collab, scripted):
    Path("note.txt").write_text("Hello.\nI live in Lyon now.\n")
    answer = collab("ask", "-m", scripted(AFFIRMS), "--schema", "town", "-f", "note.txt", "Read.", "--json")
    assert answer["value"] == {"town": "Lyon"} == json.loads(answer["answer"])
    assert answer["fields"]["town"]["quote"] == "I live in Lyon now."
    assert answer["fields"]["town"]["confidence"] == pytest.approx(0.6 * 0.75, abs=0.01)
    assert answer["sources"][0]["line"] == 2


def test_a_value_that_the_text_lacks_is_less_sure_and_has_no_quote(collab, scripted):
    answer = collab("ask", "-m", scripted(AFFIRMS), "--schema", "town", "I live at sea.", "--json")
    assert answer["fields"]["town"] == {"confidence": pytest.approx(0.6 * 0.75 / 2, abs=0.01), "quote": None}


def test_a_denied_value_is_null_or_left_out_unless_it_is_required(scripted):
    town = {"properties": {"town": {"type": "string"}}}
    with Collab(scripted(DENIES), threads=1) as model:
        nullable, optional, required = (
            model.ask("I live in Lyon.", schema=one) for one in ("town", town, town | {"required": ["town"]})
        )
    assert (nullable.value, optional.value, required.value) == ({"town": None}, {}, {"town": "Lyon"})
    assert required.confidence == pytest.approx(0.6 * 0.25, abs=0.01)


def test_an_empty_field_is_read_again_and_a_copy_is_cut_where_it_runs_on(scripted):
    hesitant = {" ": {"d": 1e-6, "n": 0.3, '"': 0.1, "y": 0.6}, '"': "Lyon", "Lyon": '"}', "n": "u"}
    with Collab(scripted(hesitant), threads=1) as model:
        assert model.ask("In Lyon.", schema="town", method="origin").value == {"town": None}
        assert model.ask("In Lyon.", schema="town").value == {"town": "Lyon"}
    with Collab(
        scripted({" ": {"d": 1e-6, '"Lyon, France"': 0.6, "y": 0.4}, '"Lyon, France"': "}"}), threads=1
    ) as model:
        assert model.ask("In Lyon, France.", schema="town").value == {"town": "Lyon"}


def test_a_field_in_the_models_own_words_is_never_lacking(scripted):
    script = {" ": {"c": 0.1, "n": 0.8, '"': 0.1}, '"': "Fine", "Fine": '"}'}
    with Collab(scripted(script), threads=1) as model:
        answer = model.ask("All is well.", schema="summary")
    assert answer.value == {"summary": "Fine"} and answer.confidence > 0.9


def test_no_second_reading_breaks_a_format(scripted):
    script = {" ": {"d": 1e-6, "n": 0.3, '"': 0.1, "y": 0.6}, '"': "Monday", "Monday": '"}'}
    schema = {"properties": {"due": {"type": ["string", "null"], "format": "date"}}}
    with Collab(scripted(script), threads=1) as model:
        assert model.ask("On Monday.", schema=schema).value == {"due": None}


def test_several_labels_are_decided_one_after_another(scripted):
    script = {" ": "[", "[": {'"': 0.9, "]": 0.1}, '"': {"b": 0.5, "a": 0.1, "]": 0.3, ",": 0.1}, "b": '"'}
    with Collab(scripted(script), threads=1) as model:
        answer = model.ask("Hi.", schema="tags a|b[]")
    assert answer.value == {"tags": ["b"]}
    assert answer.fields["tags.0"].confidence == pytest.approx(0.9 * 5 / 6, abs=0.01)


def test_a_value_that_the_grammar_allows_and_the_schema_does_not_is_written_again(scripted):
    schema = {"oneOf": [{"enum": [1, 2]}, {"enum": [1, 3]}]}
    with Collab(scripted({":": {"1": 0.36, "2": 0.34, "3": 0.3}}), threads=1) as model:
        assert model.ask("Hi.", schema=schema, method="origin").value in (2, 3)


def test_a_key_that_is_required_beside_a_reference_gets_a_value(scripted):
    part = {"properties": {"on": {"type": "boolean"}}}
    schema = {"$ref": "#/$defs/part", "$defs": {"part": part}, "required": ["on"]}
    with Collab(scripted({" ": {"n": 0.9, "t": 0.1}, "e": "}"}), threads=1) as model:
        assert model.ask("Hi.", schema=schema, method="origin").value == {"on": True}


def test_a_class_gives_its_own_object(scripted):
    class Home(BaseModel):
        town: str

    with Collab(scripted(AFFIRMS), threads=1) as model:
        answer = model.ask("I live in Lyon.", schema=Home)
    assert answer.value == Home(town="Lyon")
    assert answer.model_dump(mode="json")["value"] == {"town": "Lyon"}


def test_an_enum_is_a_decision_among_its_options(collab, scripted):
    model = scripted({" ": {'"': 0.8, "n": 0.2}, '"': {"x": 0.1, "z": 0.3, "w": 0.6}})
    answer = collab("ask", "-m", model, "--schema", "kind x|z", "Hello.", "--json")
    assert answer["value"] == {"kind": "z"}
    assert answer["confidence"] == pytest.approx(0.8 * 0.75, abs=0.01)


@pytest.mark.parametrize(
    "flags",
    [
        *(["--method", name] for name in ("auto", "origin", "collab", "direct", "chat", "cot", "sc")),
        ["--think", "--think-tokens", "6"],
        ["--method", "collab", "-n", "2", "--think", "--think-tokens", "6"],
        ["--style", "chat", "-s", "Be exact."],
        ["-p", "Another wording."],
    ],
    ids=" ".join,
)
def test_every_method_gives_a_valid_value_even_from_noise(collab, random_gguf, flags):
    answer = collab("ask", "-m", random_gguf, "--schema", json.dumps(CLOSED), *flags, "Hello.", "--json")
    jsonschema.validate(answer["value"], CLOSED)
    assert {"kind", "code", "lines", "ok"} <= answer["fields"].keys()
    assert answer["confidence"] == min(field["confidence"] for field in answer["fields"].values())


def test_a_method_of_the_users_own_keeps_to_the_schema(collab, scripted):
    Path("mine.py").write_text(
        "from collab_cli import Method, Trace\n"
        "def run(problem):\n"
        "    [answers] = yield [problem.request(problem.text)]\n"
        "    return Trace.of(answers)\n"
        "MINE = Method('mine', run)\n"
    )
    flags = ["--plugin", "mine.py", "--method", "mine", "--schema", "town"]
    assert collab("ask", "-m", scripted(AFFIRMS), *flags, "In Lyon.", "--json")["value"] == {"town": "Lyon"}


def test_forced_tokens_take_no_steps_of_their_own(scripted):
    with engine_for(scripted(AFFIRMS)) as engine:
        grammar = Grammar(read_schema("a_long_name_for_a_town").grammar, engine.vocabulary)
        request = Request([engine.template.completion("", "JSON:")], 99, constraint=grammar)
        [[completion]] = complete(engine, request)
        assert completion.text == '{"a_long_name_for_a_town": "Lyon"}'
        assert job_for(engine, request).usage.decode_calls <= 4


def test_samples_vote_field_by_field():
    values = [{"a": "x", "b": 1}, {"a": "X", "b": 2}, {"a": "y", "b": 2}]
    drafts = [Draft(value, dict.fromkeys(places(value), 0.9), None, {}) for value in values]
    filled = voted(drafts, 4, read_schema("a, b int"))
    assert filled.value == {"a": "x", "b": 2}
    assert filled.confidence["a",] == filled.confidence["b",] == pytest.approx(2 / 4 * 0.9)


def test_output_that_is_cut_off_is_an_error_and_never_half_an_object(collab, scripted):
    result = collab("ask", "-m", scripted(AFFIRMS), "--schema", "town", "--max-tokens", 4, "Hi.", status=1)
    assert result.stdout == "" and "cut off" in result.stderr


@pytest.mark.parametrize("command", [["ask", "Hi."], ["label", "t.csv", "-o", "o.csv"], ["eval", "t.csv"]])
@pytest.mark.parametrize(("schema", "message"), [("a text", "not a type"), ("gone.json", "cannot read")])
def test_a_bad_schema_is_refused_before_a_model_loads(collab, command, schema, message):
    Path("t.csv").write_text("text\nHi.\n")
    assert message in collab(*command, "-m", "missing.gguf", "--schema", schema, status=2).stderr


def rows_of(path):
    return list(csv.DictReader(Path(path).open(newline="")))


def test_label_fills_a_column_for_each_field_and_keeps_checked_ones(collab, scripted):
    Path("t.csv").write_text("id,text\n1,I live in Lyon.\n2,At sea.\n3,In Ghent.\n")
    command = ["label", "t.csv", "-m", scripted(AFFIRMS), "--threads", 1, "--schema", "town"]
    collab(*command, "--sample", 3, "-o", "check.csv")
    sample = rows_of("check.csv")
    assert list(sample[0]) == ["id", "text", "town", "town_confidence", "town_quote"]
    with Path("checked.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, sample[0])
        writer.writeheader()
        writer.writerows(row | {"town": {"1": "lyon", "2": "", "3": "Ghent"}[row["id"]]} for row in sample)
    summary = collab(*command, "--checked", "checked.csv", "--precision", 0.9, "-o", "out.csv", "--json")
    assert (summary["checked"], summary["accuracy"]) == (3, pytest.approx(1 / 3))
    assert [(row["town"], row["town_quote"], row["review"]) for row in rows_of("out.csv")] == [
        ("lyon", "I live in Lyon.", "no"),
        ("", "", "no"),
        ("Ghent", "In Ghent.", "no"),
    ]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_label_writes_and_learns_from_closed_and_nested_fields(collab, random_gguf, ending):
    Path("t.txt").write_text("".join(f"Row {number}.\n" for number in range(4)))
    command = [
        "label",
        "t.txt",
        "-m",
        random_gguf,
        "--threads",
        1,
        "--schema",
        json.dumps(CLOSED),
        "--as",
        "my",
    ]
    collab(*command, "-o", f"first.{ending}")
    summary = collab(*command, "--checked", f"first.{ending}", "-o", "out.jsonl", "--json")
    assert (summary["checked"], summary["accuracy_before"]) == (4, 1)
    row = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert isinstance(row["my_lines"], list) and row["my_kind"] in ("a", "ab", 3)


def test_a_row_that_never_ends_fails_alone(collab, scripted):
    Path("t.txt").write_text("Hello.\n")
    model = scripted({" ": '"', '"': "a", "a": "a"})
    collab("label", "t.txt", "-m", model, "--threads", 1, "--schema", "town", "-o", "o.csv", status=1)
    [row] = rows_of("o.csv")
    assert row["town"] == "" and "repeating itself" in row["error"]


def test_a_text_longer_than_the_context_goes_through_the_search(scripted):
    filler = "\n\n".join(f"Paragraph {number} is about nothing. " * 6 for number in range(400))
    with Collab(scripted(AFFIRMS), threads=1, ctx=4096) as model:
        [row] = model.label([f"{filler}\n\nOur town is Lyon.\n\n{filler}"], schema="town")
    assert (row["town"], row["town_quote"]) == ("Lyon", "Our town is Lyon.")


def test_eval_scores_each_field_against_its_column(collab, scripted):
    Path("t.csv").write_text("text,Town,shop\nIn Lyon.,LYON,a\nAt sea.,,a\nNear Lyon.,,b\nAt home.,,b\n")
    command = ["eval", "t.csv", "-m", scripted(DENIES), "--schema", "town", "--out", "run"]
    methods = collab(*command, "--method", "origin,paraavg,auto", "--json")["methods"]
    assert [methods[name]["fields"]["town"] for name in ("origin", "paraavg", "auto")] == [0.25, 0.25, 0.75]
    assert (methods["origin"]["invented"], methods["auto"]["invented"]) == (1, 0)
    assert (methods["auto"]["versus"]["fixed"], methods["auto"]["versus"]["broken"]) == (3, 1)
    assert methods["origin"]["auroc"] == pytest.approx(5 / 6)
    assert "by field" in collab("report", "run", "--by", "shop", "--html", "r.html").stdout
    assert "not calibrated" in collab("calibrate", "run", status=2).stderr
    command[5] = "town: where"
    assert "data was" in collab(*command, status=2).stderr
