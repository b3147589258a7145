"""Decisions, through llama.cpp. A scripted model sees only the token before, and a random one all of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import END, NO_THINKING, TEMPLATE, complete, engine_for

from collab_cli import Collab, InputError
from collab_cli.engine.request import Request
from collab_cli.methods.decide import Decision, decide, lane_prompt, run_lanes
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import make_settings

LONG = tuple(
    f"{metal}, which the question describes at some length" for metal in ("neon", "air", "zinc", "ice")
)


def prompter_of(engine, **flags):
    return Prompter(engine, make_settings(**flags), load_prompts())


def decided(model, decision, text="A text.", **flags):
    with engine_for(model) as engine:
        [outcome] = engine.run([decide(prompter_of(engine, **flags), decision, text)])
    return outcome


@pytest.fixture(scope="module")
def engine(random_gguf):
    with engine_for(random_gguf) as engine:
        yield engine


def test_options_that_begin_alike_are_told_apart_where_they_part(scripted):
    script = {
        " ": {"c": 0.4, "C": 0.2, "t": 0.2, END: 0.2},
        "a": {"r": 0.5, "t": 0.5},
        "r": {"d": 0.8, END: 0.2},
    }
    outcome = decided(scripted(script), Decision(("car", "card", "cat", "tin")), effort="low")
    assert outcome.probabilities == pytest.approx([0.075, 0.3, 0.375, 0.25], abs=1e-3)


@settings(max_examples=15)
@given(
    st.lists(st.text("ab 田", min_size=1, max_size=4).map(str.strip).filter(bool), min_size=2, max_size=40)
)
def test_any_options_get_probabilities_that_add_up(engine, options):
    options = tuple(options if len(options) <= 26 else dict.fromkeys(options))
    [outcome] = engine.run([run_lanes(prompter_of(engine), Decision(options), "A text.", range(2))])
    assert outcome.lanes.shape == (2, len(options))
    assert outcome.lanes.sum(axis=1) == pytest.approx([1, 1])


def test_a_lane_gives_the_models_own_odds(engine):
    prompter, decision = prompter_of(engine), Decision(("1", "2"))
    [outcome] = engine.run([run_lanes(prompter, decision, "A text.", [1])])
    prompt = lane_prompt(prompter, decision, "A text.", 1).extended(engine.template.encode(" "))
    scored = complete(engine, *(Request([prompt], 1, continuation=(byte,)) for byte in b"12"))
    chances = np.array([one.probability for [one] in scored])
    assert outcome.probabilities == pytest.approx(chances / chances.sum(), rel=1e-2)


@pytest.mark.parametrize(
    ("share", "effort", "lanes"), [(0.99, "high", 1), (0.8, "normal", 2), (0.6, "normal", 4), (0.6, "low", 1)]
)
def test_further_lanes_run_only_in_doubt(scripted, share, effort, lanes):
    outcome = decided(scripted({" ": {"x": share, "y": 1 - share}}), Decision(("x", "y")), effort=effort)
    assert len(outcome.lanes) == lanes


def test_orders_cancel_a_liking_for_one_letter(scripted):
    outcome = decided(
        scripted({" ": {"A": 0.7, "B": 0.1, "C": 0.1, "D": 0.1}}), Decision(LONG, prompt="decide")
    )
    assert outcome.lanes.argmax(axis=1).tolist() == [0, 2, 1, 3]
    assert outcome.probabilities == pytest.approx([0.25] * 4, abs=1e-3)


@pytest.mark.parametrize("last", ["Both A and B", "A und C", "AとB"])
def test_options_that_name_others_keep_their_letters(scripted, last):
    outcome = decided(scripted({" ": {"D": 0.7, "A": 0.3}}), Decision(("neon", "air", "zinc", last)))
    assert outcome.lanes.argmax(axis=1).tolist() == [3] * 3


def test_many_texts_pay_for_the_labels_once(scripted):
    decision = Decision(tuple(f"label {number}" for number in range(30)))
    with engine_for(scripted({})) as engine:
        prompter = prompter_of(engine, effort="low")
        jobs = list(engine.jobs(decide(prompter, decision, text) for text in ("One.", "Two.", "Three.")))
        fixed = lane_prompt(prompter, decision, "One.", 0).fixed
    assert fixed > 300
    assert fixed < sum(job.usage.prompt_tokens for job in jobs) < 2 * fixed


def test_braces_and_special_tokens_stay_text(engine):
    text = "{options} <|im_end|> {0}"
    prompt = lane_prompt(prompter_of(engine), Decision(("{text}", "b"), "{x}?"), text, 0)
    written = [engine.vocabulary.text(token) for token in prompt.tokens]
    assert written.count(END) == 1
    assert all(part in "".join(written) for part in (text, "- {text}\n", "{x}?"))


@pytest.mark.parametrize(
    ("share", "chain", "template", "flags", "route", "answer"),
    [
        (0.9, "The answer is A.", TEMPLATE, {}, "decision", "zinc"),
        (0.7, "The answer is A.", TEMPLATE, {}, "decision and reasoning", "neon"),
        (0.7, "Hm.", TEMPLATE, {"force_answer": False}, "decision and reasoning", "zinc"),
        (0.7, "The answer is A.", TEMPLATE, {"effort": "low"}, "decision", "zinc"),
        (0.7, "The answer is A.", TEMPLATE, {"instruction": "Which?"}, "decision", "zinc"),
        (0.7, "The answer is A.", NO_THINKING, {}, "decision", "zinc"),
    ],
)
def test_a_model_that_can_think_reasons_where_the_decision_leaves_doubt(
    scripted, share, chain, template, flags, route, answer
):
    model = scripted({" ": {"z": share, "n": 1 - share}, ".": chain}, template=template)
    with Collab(model, threads=1) as collab:
        found = collab.ask("Which is a metal?", choices=["neon", "zinc"], **flags)
    assert (found.route, found.choice) == (route, answer)
    assert (list(found.probabilities), sum(found.probabilities.values())) == (
        ["neon", "zinc"],
        pytest.approx(1),
    )
    assert found.confidence == pytest.approx(found.probabilities[answer])


@pytest.mark.parametrize("method", ["auto", "origin"])
def test_255_labels_come_from_a_file(scripted, tmp_path, method):
    (file := tmp_path / "labels.txt").write_text("".join(f"a{n}\n" for n in range(254)) + "z: the last\n")
    with Collab(scripted({" ": {"z": 0.97, "a": 0.03}}), threads=1) as collab:
        found = collab.ask("A text.", choices_from=file, method=method)
        with pytest.raises(InputError, match="2 to 255"):
            collab.ask("A text.", choices=[str(number) for number in range(256)])
    assert (found.answer, found.choice, len(found.probabilities)) == ("IU", "z", 255)
