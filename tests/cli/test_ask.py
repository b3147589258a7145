from pathlib import Path

import pytest
from tiny import END

from collab_cli import Collab, CollabError, InputError
from collab_cli.methods import calibration
from collab_cli.methods.self_collab.paraphrase import Rewording
from collab_cli.methods.settings import make_settings
from collab_cli.models import resolve
from collab_cli.paths import config_dir

QUESTION = "What is the capital of Norway?"
# In these bigram scripts, a short answer follows ":" and a chain follows ".".
OSLO = {":": {" Oslo": 0.8, " Bergen": 0.2}}
VOTERS = {".": {"The answer is 7.": 0.6, "The answer is 7.0": 0.2, "The answer is 9.": 0.2}}
MUMBLER = {".": "Hard to say.", "s": " 7", " ": {"x": 0.6, "B": 0.3, "A": 0.1}}


def test_stdout_holds_the_answer_alone(collab, scripted):
    assert collab("ask", QUESTION, "-m", scripted(OSLO), "--method", "origin", "-v").stdout == "Oslo\n"


def test_json_keeps_its_contract(collab, scripted):
    answer = collab(
        "ask", QUESTION, "-m", scripted(OSLO), "-p", "Norway's capital?", "--kind", "text", "--json"
    )
    assert answer["wordings"] == [
        {"text": QUESTION, "weight": 0.5},
        {"text": "Norway's capital?", "weight": 0.5},
    ]
    expected = {"question": QUESTION, "answer": "Oslo", "method": "collab", "rejected": [], "votes": {}}
    assert expected.items() <= answer.items()
    assert (answer["confidence"], answer["p_correct"]) == (pytest.approx(0.8, abs=0.01), None)
    assert {"model", "device"} <= answer.keys()
    assert answer["usage"]["decode_calls"] > answer["usage"]["generated_tokens"] == 2
    assert 0 < answer["usage"]["backend_seconds"] < answer["usage"]["seconds"]


def test_the_question_may_come_from_stdin_as_an_editor_saves_it(collab, scripted):
    typed = f"\ufeff{QUESTION}\r\n".encode()
    assert (
        collab("ask", "-m", scripted(OSLO), "--method", "origin", "--json", stdin=typed)["question"]
        == QUESTION
    )


@pytest.mark.parametrize(
    ("flags", "weights"), [([], [1 / 2, 1 / 4, 1 / 4]), (["--preset", "self-collab"], [1 / 3] * 3)]
)
def test_the_question_weighs_as_much_as_the_models_paraphrases(collab, scripted, monkeypatch, flags, weights):
    def write(problem, wanted):
        yield from ()
        return Rewording([QUESTION, "Norway's capital?", "Where is Norway ruled from?"])

    fused = []
    monkeypatch.setattr("collab_cli.methods.self_collab.paraphrase.write_paraphrases", write)
    monkeypatch.setattr(
        "collab_cli.engine.sample.fuse", lambda rows, given, _: fused.append(given) or rows[0]
    )
    answer = collab("ask", QUESTION, "-m", scripted(OSLO), "-k", 2, "--kind", "text", "--json", *flags)
    assert [wording["weight"] for wording in answer["wordings"]] == weights
    assert [weight / sum(fused[-1]) for weight in fused[-1]] == weights


def test_paraphrases_are_filtered_within_the_attempts(collab, scripted):
    good, bad = "Norway has which capital?", "What is the capital of Sweden?"
    model = scripted({":": {f" {good}": 0.5, f" {bad}": 0.5}})
    answer = collab("ask", QUESTION, "-m", model, "-k", 2, "--attempts", 9, "--json")
    assert [wording["text"] for wording in answer["wordings"]] == [QUESTION, good]
    assert len(answer["rejected"]) == 8
    assert {(r["text"], r["reason"]) for r in answer["rejected"]} == {
        (good, "duplicate"),
        (bad, "invents the name Sweden"),
    }


def test_with_no_usable_paraphrase_it_says_so(collab, scripted):
    result = collab("ask", QUESTION, "-m", scripted(OSLO), "--method", "collab")
    assert (result.stdout, "original alone" in result.stderr) == ("Oslo\n", True)


def test_a_vote_compares_numbers_by_value_and_repeats_with_its_seed(collab, scripted):
    command = (
        "ask",
        "What is 3 + 4?",
        "-m",
        scripted(VOTERS, route="math"),
        "-n",
        40,
        "--temperature",
        1,
        "--json",
    )
    answer = collab(*command)
    assert (answer["answer"], list(answer["votes"]), sum(answer["votes"].values())) == ("7", ["7", "9"], 40)
    assert answer["confidence"] == answer["votes"]["7"] / 40
    assert collab(*command)["outputs"] == answer["outputs"] != collab(*command, "--seed", 1)["outputs"]
    assert collab(*command, "-n", 5)["outputs"] == answer["outputs"][:5]


@pytest.mark.parametrize(("rule", "drawn"), [("none", 20), ("exact", 11), ("adaptive", 4)])
def test_a_unanimous_vote_stops_early(collab, scripted, rule, drawn):
    model = scripted({".": "The answer is 7."})
    answer = collab(
        "ask", "What is 3 + 4?", "-m", model, "-n", 20, "--stop", rule, "--kind", "number", "--json"
    )
    assert (answer["votes"], answer["usage"]["generated_tokens"]) == ({"7": drawn}, 2 * drawn)


def test_a_chain_without_an_answer_is_asked_for_one(collab, scripted):
    command = ("ask", "What is 3 + 4?", "-m", scripted(MUMBLER, route="math"), "-n", 3, "--json")
    forced, left = collab(*command), collab(*command, "--no-force-answer")
    assert (forced["answer"], forced["forced"], forced["unparsed"]) == ("7", 3, 0)
    assert (left["answer"], left["confidence"], left["unparsed"]) == (None, None, 3)


@pytest.mark.parametrize("method", ["origin", "direct", "cot", "sc"])
def test_a_choice_question_gets_a_letter(collab, scripted, method):
    model = scripted(MUMBLER | {"s": END})
    assert (
        collab("ask", "Pick", "--choice", "p", "--choice", "q", "-m", model, "--method", method).stdout
        == "B\n"
    )


def test_few_valid_votes_do_not_look_like_certainty(collab, scripted):
    model = scripted({".": {"The answer is 7.": 0.2, "Hard to say.": 0.8}}, route="math")
    shown = collab(
        "ask", "What is 3 + 4?", "-m", model, "-n", 20, "--temperature", 1, "--no-force-answer", "-v"
    ).stderr
    assert "(unparsed)" in shown
    assert "of 20 samples voted" in shown


@pytest.mark.parametrize("method", ["auto", "origin", "collab", "sc"])
def test_thoughts_stay_out_of_the_answer(collab, scripted, method):
    model = scripted(
        {"\n": "<think>", "<think>": "Bergen?", "Bergen?": "</think>", "</think>": "Answer: Oslo"}
    )
    answer = collab("ask", QUESTION, "-m", model, "--method", method, "--think", "--json")
    assert (answer["answer"], answer["outputs"][0]["thought"]) == ("Oslo", "Bergen?")


def test_an_answer_on_the_line_after_a_colon_is_kept(collab, scripted):
    model = scripted({".": "Hard to say.", "s": ":\n\n", ":\n\n": "42"})
    assert collab("ask", "What is 6 * 7?", "-m", model, "--method", "cot").stdout == "42\n"


def test_a_small_context_shortens_a_thought_and_does_not_drop_it(collab, scripted):
    model = scripted({"\n": "<think>", "<think>": "hm", "hm": "hm", "\n\n": "Answer: Oslo"})
    answer = collab("ask", QUESTION, "-m", model, "--method", "cot", "--think", "--ctx", 512, "--json")
    assert (answer["answer"], len(answer["outputs"][0]["thought"]) > 100) == ("Oslo", True)


def test_auto_keeps_its_first_answer_where_its_views_do_not_fit(collab, scripted):
    answer = collab("ask", QUESTION, "-m", scripted(OSLO), "--ctx", 768, "--json")
    assert (answer["answer"], answer["route"]) == ("Oslo", "no room")


@pytest.mark.parametrize(
    ("preset", "method", "outputs"), [("self-collab", "collab", 1), ("self-consistency", "sc", 20)]
)
def test_a_preset_implies_its_method(collab, scripted, preset, method, outputs):
    answer = collab("ask", QUESTION, "-m", scripted(OSLO | VOTERS), "--preset", preset, "--json")
    assert (answer["method"], len(answer["outputs"])) == (method, outputs)


def test_markup_and_escapes_stay_text(collab, scripted):
    shown = collab(
        "ask", "[/bold] \x1b[2J?", "-m", scripted({":": " [/red]x"}), "-p", "[link=a]b", "-v"
    ).stderr
    assert all(text in shown for text in ("[/bold] \\x1b[2J?", "[link=a]b", "[/red]x"))


def test_a_votes_tally_is_given_outside_a_terminal(collab, scripted):
    result = collab("ask", QUESTION, "-m", scripted({".": "The answer is 7"}), "-n", 3, "--kind", "number")
    assert (result.stdout, " · 3 of 3 votes · " in result.stderr) == ("7\n", True)


def test_below_the_least_confidence_it_is_not_sure(collab, scripted):
    command = ("ask", QUESTION, "-m", scripted(OSLO), "--method", "origin", "--min-confidence")
    unsure = collab(*command, 0.9)
    summary, candidates = unsure.stderr.splitlines()
    assert (unsure.stdout, candidates) == ("not sure\n", "Candidates: Oslo")
    assert summary.startswith("confidence 0.80 (raw)")
    assert collab(*command, 0.7).stdout == "Oslo\n"


def test_p_correct_comes_only_from_a_matching_calibration(collab, scripted):
    model = scripted(VOTERS, route="math")
    curve = calibration.Curve(slope=0, intercept=0, margin=0.1)
    settings = make_settings(samples=3, temperature=0.7, top_p=0.9, top_k=0).model_dump(mode="json")
    fit = {
        "method": "sc",
        "kind": "number",
        "settings": settings,
        "data": "d",
        "n": 9,
        "curve": curve,
        "ece": 0,
    }
    calibration.store(calibration.Calibration(models=[resolve(model, print).sha256()], **fit))
    command = ("ask", "What is 3 + 4?", "-m", model, "--json", "-n")
    assert (collab(*command, 3)["p_correct"], collab(*command, 4)["p_correct"]) == (0.5, None)


def test_a_users_prompt_file_replaces_the_bundled_one(collab, scripted):
    (folder := config_dir() / "prompts").mkdir(parents=True)
    (folder / "answer.toml").write_bytes(b'\xef\xbb\xbfinstruction = "Be brief."\r\n')
    model = scripted({":": " plain", "\n\n": "chat"})
    assert collab("ask", QUESTION, "-m", model, "--method", "origin").stdout == "chat\n"
    (folder / "answr.toml").write_text("")
    assert "answr.toml replaces no prompt" in collab("ask", QUESTION, "-m", model, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "empty"),
        (["caf\udce9?"], "not UTF-8"),
        (["x" * 300_000], "over the limit"),
        (["word " * 2000], "reads at most 4096"),
        (["q" * 80, "--ctx", 64], "raise --ctx"),
        (["q", "-k", -1], "--paraphrases"),
        (["q", "-n", 0], "--samples"),
        (["q", "--temperature", "nan"], "--temperature"),
        (["q", "--top-p", 0], "--top-p"),
        (["q", "--threads", 0], "--threads"),
        (["q", "--choice", "only"], "2 to 255"),
        (["q", "-p", "w", "--method", "sc"], "-p gives wordings"),
        (["q", "--think", "--style", "completion"], "--think needs"),
    ],
)
def test_bad_input_names_its_cause(collab, random_gguf, arguments, cause):
    assert cause in collab("ask", *arguments, "-m", random_gguf, status=2).stderr


@pytest.mark.parametrize("keep", [0, 3, 40, 3000, -1000])
def test_a_cut_model_is_refused_without_llama_cpps_log(collab, random_gguf, capfd, keep):
    Path("cut.gguf").write_bytes(Path(random_gguf).read_bytes()[:keep])
    message = collab("ask", "q", "-m", "cut.gguf", status=2).stderr
    assert "cut.gguf" in message
    assert (len(message.splitlines()) <= 2, capfd.readouterr().err) == (True, "")


def test_a_model_too_large_for_memory_is_refused(collab, random_gguf, monkeypatch):
    monkeypatch.setattr("collab_cli.llama.model.free_memory", lambda: 1000)
    assert "GiB of memory" in collab("ask", "q", "-m", random_gguf, "--gpu-layers", 0, status=1).stderr


def test_the_python_api(scripted):
    with Collab(Path(scripted(OSLO)), threads=1) as model:
        assert (
            str(model.ask(QUESTION)) == model.ask(QUESTION, wordings=["Norway's capital?"]).answer == "Oslo"
        )
        with pytest.raises(InputError, match="--sampels"):
            model.ask(QUESTION, sampels=3)
    with pytest.raises(CollabError, match="closed"):
        model.ask(QUESTION)
