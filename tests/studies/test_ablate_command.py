import json

import pytest
from click.testing import CliRunner
from tiny import complete, engine_for

from collab_cli.cli.main import main
from collab_cli.data.question import Question
from collab_cli.evaluation.studies import diversity
from collab_cli.methods.case import Case
from collab_cli.methods.ensemble import fused_request
from collab_cli.methods.kit import Kit
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import make_settings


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
        kit = Kit(engine, make_settings(max_tokens=3, style="completion"), load_prompts())
        case = Case(kit, Question("1", pool[0]), shots=())
        for name, work in record["work"].items():
            [[answer]] = complete(engine, fused_request(case, [pool[int(n)] for n in name.split("+")]))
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
def encoder(tmp_path_factory):
    """A ModernBERT with random weights."""
    for name in (*diversity.LIBRARIES, "en_core_web_sm"):
        pytest.importorskip(name, reason="needs the diversity extra and spaCy's English model")
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dogs", "cats", "birds", "chase", "eat"]
    transformers.set_seed(0)
    transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.ModernBertConfig(vocab_size=len(words), pad_token_id=0, **shape)
    transformers.ModernBertModel(config).save_pretrained(folder)
    return str(folder)


def test_the_three_measures(encoder):
    measure = diversity.Diversity("en_core_web_sm", encoder, threads=1)
    pool = ["The dogs ate cats.", "The birds saw cats.", "The dog eats cats.", "The big dogs ate cats."]
    found = measure(pool, [[0, 1], [0, 2], [0, 3], [0, 1, 2], [1, 2]])
    assert found["lexical"][:3] == pytest.approx([4 / 6, 0, 1 / 5])
    assert found["syntactic"][:3] == [0, 0, 1]
    first, second, _, whole, third = found["semantic"]
    assert whole == pytest.approx((first + second + third) / 3, abs=1e-5)
    assert 0 < first < 2
    assert measure(pool, [[0, 1]])["semantic"] == pytest.approx([first], abs=1e-5), "padding must not count"


def test_one_run_gives_all_three_studies(data, scripted, encoder, tmp_path):
    run = ablate("all", data, scripted({":": "Paris"}), tmp_path / "run", "--encoder", encoder)
    found = json.loads(run.stdout)
    assert (len(found["quantity"]), found["quality"]["sets"]) == (8, 15)
    sizes = {name: sum(q["sets"] for q in quintiles) for name, quintiles in found["diversity"].items()}
    assert sizes == {"lexical": 15, "syntactic": 15, "semantic": 15}
