import json
import os

import pytest
from click.testing import CliRunner
from tiny import complete, engine_for

from collab_cli.cli.main import main
from collab_cli.data.question import Question
from collab_cli.errors import CollabError, InputError
from collab_cli.evaluation.studies import diversity
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import make_settings

POOL = ["The dogs ate cats.", "The birds saw cats.", "The dog eats cats.", "The big dogs ate cats."]


def collab(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def ablate(study, data, model, out, *more):
    fixed = ["--threads", 1, "--max-tokens", 3, "--shots", 0, "--style", "completion", "--json"]
    return collab("ablate", study, data, "-m", model, "--out", out, *fixed, *more)


def records(folder):
    return [json.loads(line) for line in (folder / "records.jsonl").read_bytes().splitlines()]


def write(path, paraphrases=7, **changes):
    rows = [
        {"question": f"Where is {name}?", "answer": "Paris"}
        | {"paraphrases": [f"{n}: {name} is where?" for n in range(paraphrases)]}
        | changes
        for name in ("it", "he", "she")
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "facts.jsonl")


def test_each_set_gets_the_answer_that_it_gets_by_itself(data, random_gguf, tmp_path):
    ablate("quality", data, random_gguf, tmp_path / "run", "--wordings", 6, "--limit", 1)
    [record] = records(tmp_path / "run")
    pool = record["trial"]["wordings"]
    assert (len(pool), len(record["trial"]["sets"])) == (6, 5)
    with engine_for(str(random_gguf)) as engine:
        kit = Prompter(engine, make_settings(max_tokens=3, style="completion"), load_prompts())
        case = Problem(kit, Question("1", pool[0]), shots=())
        for name, work in record["work"].items():
            [[answer]] = complete(engine, case.request(*[pool[int(n)] for n in name.split("+")]))
            assert work["outputs"][0]["text"] == answer.text
    assert len({work["outputs"][0]["text"] for work in record["work"].values()}) > 1


def test_overlapping_sets_share_their_work(data, scripted, tmp_path):
    found = json.loads(ablate("quantity", data, scripted({":": "Paris"}), tmp_path / "run").stdout)
    assert [step["accuracy"] for step in found["quantity"]] == [1] * 8
    decoded = [
        result for record in records(tmp_path / "run") for result in record["trial"]["results"].values()
    ]
    assert len(decoded) < 3 * (1 + 5 * 7)
    assert found["usage"]["generated_tokens"] == 2 * len(decoded)
    assert found["usage"]["prompt_tokens"] < sum(result["tokens"] for result in decoded) / 8


def test_shards_and_a_resumed_run_equal_a_whole_run(data, scripted, tmp_path):
    model, whole = scripted({":": "Paris"}), tmp_path / "whole"
    expected = json.loads(ablate("quality", data, model, whole).stdout)["quality"]
    trials = {record["id"]: record["trial"]["sets"] for record in records(whole)}
    for index in (1, 2):
        ablate("quality", data, model, tmp_path / "parts" / str(index), "--shard", f"{index}/2")
    assert json.loads(collab("report", tmp_path / "parts", "--json").stdout)["quality"] == expected

    lines = (whole / "records.jsonl").read_bytes().splitlines(keepends=True)
    (whole / "records.jsonl").write_bytes(lines[0] + lines[1][:40])
    assert "1 done already" in ablate("quality", data, model, whole).stderr
    assert {record["id"]: record["trial"]["sets"] for record in records(whole)} == trials
    assert "setting sets was 5, now 4" in ablate("quality", data, model, whole, "--sets", 4).stderr


def test_rescoring_reaches_every_set(data, scripted, tmp_path):
    ablate("quality", data, scripted({":": "Lyon"}), tmp_path / "run")
    file = tmp_path / "run" / "records.jsonl"
    file.write_bytes(file.read_bytes().replace(b"Paris", b"Lyon"))
    reports = [collab("report", file.parent, "--json", *more).stdout for more in ([], ["--rescore"])]
    assert [json.loads(report)["quality"]["accuracy"] for report in reports] == [0, 1]


def test_the_model_writes_the_wordings_that_the_data_lacks(scripted, tmp_path):
    model = scripted({":": {"Where might it be?": 0.5, "In which place is it?": 0.5}})
    data = write(tmp_path / "bare.jsonl", paraphrases=0)
    found = json.loads(ablate("quantity", data, model, tmp_path / "run", "--no-filters").stdout)
    assert found["settings"]["paraphrases_from"] == "model"
    assert [step["questions"] for step in found["quantity"]] == [3, 3, 3]


@pytest.mark.parametrize(
    ("rows", "flags", "named"),
    [
        ({"paraphrases": 2}, [], "at most 3"),
        ({"paraphrases": 0}, ["--paraphrases-from", "data"], "--paraphrases-column"),
        ({"paraphrases": 0}, ["--wordings", 99], "at most 32"),
        ({}, ["--wordings", 4], "too few for sets of 5"),
    ],
)
def test_a_hopeless_study_is_refused_before_the_model_is_looked_for(rows, flags, named, tmp_path):
    refused = ablate("quality", write(tmp_path / "d.jsonl", **rows), "absent.gguf", tmp_path / "run", *flags)
    assert (refused.exit_code, named in refused.stderr) == (2, True)


def test_diversity_names_what_to_install(data, tmp_path, monkeypatch):
    monkeypatch.setattr(diversity, "LIBRARIES", ("json", "not_installed"))
    refused = ablate("diversity", data, "absent.gguf", tmp_path / "run")
    assert refused.exit_code == 1
    assert "needs not_installed." in refused.stderr
    assert "[diversity]" in refused.stderr


@pytest.fixture(scope="module")
def libraries():
    """CI installs the extra, so there a missing library is a failure."""
    if not os.environ.get("CI"):
        for name in diversity.LIBRARIES:
            pytest.importorskip(name, reason="needs the diversity extra")


@pytest.fixture(scope="module")
def parser(libraries, tmp_path_factory):
    """A spaCy pipeline whose parser has learnt the sentences of POOL by heart."""
    import spacy
    from spacy.lookups import Lookups
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    plain = {"heads": [1, 2, 2, 2, 2], "deps": ["det", "nsubj", "ROOT", "dobj", "punct"]}
    longer = {"heads": [2, 2, 3, 3, 3, 3], "deps": ["det", "amod", "nsubj", "ROOT", "dobj", "punct"]}
    examples = [Example.from_dict(pipeline(text), longer if "big" in text else plain) for text in POOL]
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    optimizer = pipeline.initialize(lambda: examples)
    for _ in range(40):
        pipeline.update(examples, sgd=optimizer)
    lemmas = Lookups()
    lemmas.add_table("lemma_lookup", {"ate": "eat", "saw": "see"})
    pipeline.add_pipe("lemmatizer", config={"mode": "lookup"}).initialize(lookups=lemmas)
    folder = tmp_path_factory.mktemp("parser")
    pipeline.to_disk(folder)
    return str(folder)


@pytest.fixture(scope="module")
def encoder(libraries, tmp_path_factory):
    """A ModernBERT with random weights."""
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dogs", "cats", "birds", "chase", "eat"]
    transformers.set_seed(0)
    transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.ModernBertConfig(vocab_size=len(words), pad_token_id=0, **shape)
    transformers.ModernBertModel(config).save_pretrained(folder)
    return str(folder)


def test_the_three_measures(parser, encoder):
    measure = diversity.Diversity(parser, encoder, threads=1)
    found = measure(POOL, [[0, 1], [0, 2], [0, 3], [0, 1, 2], [1, 2]])
    assert found["lexical"][:3] == pytest.approx([4 / 6, 0, 1 / 5])
    assert found["syntactic"][:3] == [0, 0, 1]
    first, second, _, whole, third = found["semantic"]
    assert whole == pytest.approx((first + second + third) / 3, abs=1e-5)
    assert 0 < first < 2
    assert measure(POOL, [[0, 1]])["semantic"] == pytest.approx([first], abs=1e-5), "padding must not count"


def test_what_cannot_be_measured_is_refused(parser, encoder, tmp_path):
    with pytest.raises(InputError, match="121 words"):
        diversity.Diversity(parser, encoder, threads=1)(["cats " * 121, "dogs"], [[0, 1]])
    with pytest.raises(CollabError, match="spacy download absent"):
        diversity.Diversity("absent", encoder, threads=1)
    with pytest.raises(InputError, match="lacks a parser"):
        diversity.Diversity("blank:en", encoder, threads=1)
    with pytest.raises(CollabError, match="cannot load the encoder"):
        diversity.Diversity(parser, str(tmp_path), threads=1)


def test_one_run_gives_all_three_studies(data, scripted, parser, encoder, tmp_path):
    run = ablate(
        "all", data, scripted({":": "Paris"}), tmp_path / "run", "--parser", parser, "--encoder", encoder
    )
    found = json.loads(run.stdout)
    assert (len(found["quantity"]), found["quality"]["sets"]) == (8, 15)
    sizes = {name: sum(q["sets"] for q in quintiles) for name, quintiles in found["diversity"].items()}
    assert sizes == {"lexical": 15, "syntactic": 15, "semantic": 15}
