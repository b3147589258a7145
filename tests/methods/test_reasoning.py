"""`auto` on sums, and `collab` over thoughts. The scripted models see only the token before."""

from dataclasses import replace

import numpy as np
import pytest
from tiny import NO_THINKING, TEMPLATE, engine_for

from collab_cli import Collab, InputError
from collab_cli.data.question import Question
from collab_cli.engine.request import Completion, Step
from collab_cli.methods.auto import auto
from collab_cli.methods.prediction import predict
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.self_collab.merging import merging
from collab_cli.methods.settings import make_settings

SUM = "What is 3 + 4?"


@pytest.fixture
def play(scripted):
    """Runs `auto`. The chains give `answers` in turn, and a thought that never ends gives `interim`."""

    def run(answers, interim=(), sure=(), template=TEMPLATE, **settings):
        answers, interim, sure, waves = iter(answers), iter(interim), iter(sure), []

        def complete(request):
            step = Step(0, np.ones(1), (), logprob=np.log(next(sure, 1)))
            done = Completion(request, "", "stop", (), "", [step], None, ())
            if request.max_tokens == 1:
                thought = engine.vocabulary.encode("x" * request.thought_tokens + "</think>")
                return replace(done, tokens=thought, thought_cut=True)
            return replace(done, text=str(next(interim) if request.stop else next(answers)))

        with engine_for(scripted({}, template=template)) as engine:
            prompter = Prompter(engine, make_settings(**settings), load_prompts())
            task, replies = auto(Problem(prompter, Question("", SUM, "number"))), None
            while True:
                try:
                    replies = [[complete(one) for _ in one.samples] for one in task.send(replies)]
                    waves += (
                        [sum(map(len, replies))] if replies and replies[0][0].request.max_tokens > 99 else []
                    )
                except StopIteration as end:
                    return predict(end.value, "number", (), pool=True), waves, end.value

    return run


@pytest.mark.parametrize(
    ("answers", "effort", "waves"),
    [
        ([7, 7], "normal", [2]),
        ([9, 7, 7, 7], "normal", [2, 2]),
        ([9, 7, 8, 7, 7], "normal", [2, 2, 1]),
        ([9, 7, 7], "low", [2, 1]),
        ([7, 7, 7, 7], "high", [4]),
    ],
)
def test_chains_are_added_only_while_they_disagree(play, answers, effort, waves):
    found, drawn, _ = play(answers, template=NO_THINKING, effort=effort)
    assert (found.prediction, drawn) == ("7", waves)


def test_a_given_stopping_rule_is_followed(play):
    assert play([7] * 8, template=NO_THINKING, stop="adaptive")[1] == [4]


def test_a_thought_settles_a_split_and_ends_when_its_answer_holds(play):
    found, _, trace = play([9, 8, 9, 5], interim=[6, 7, 7, 3])
    assert (found.prediction, found.votes, found.thoughts_cut) == ("7", {"7": 1, "9": 2, "5": 1, "8": 1}, 0)
    assert next(iter(found.votes)) == "7"
    assert trace.outputs[-1].thought == "x" * 512


def test_a_thought_stays_within_its_budget(play):
    found, _, trace = play([1, 2, 3, 4], interim=[6, 7], think_tokens=300)
    assert (found.prediction, found.thoughts_cut, len(trace.outputs[-1].thought)) == ("7", 1, 300)


def test_unsure_chains_need_more_agreement_and_a_rival_lowers_the_confidence(play):
    (sure, few, _), (unsure, more, _) = (play([7] * 4, sure=[p] * 4) for p in (0.95, 0.62))
    assert (few, more) == ([2], [2, 1])
    assert sure.confidence > unsure.confidence > play([7, 9, 7, 7], sure=[0.95] * 4)[0].confidence


def test_when_all_chains_differ_none_is_taken(play):
    found, waves, _ = play(range(8), sure=[0.9, 0.5], template=NO_THINKING)
    assert (found.prediction, found.abstained, found.tie, sum(waves)) == (None, True, True, 8)


def test_a_wide_tie_is_not_sure_while_sc_keeps_its_rule(scripted):
    answers = {f"It is {number}": 1 / 400 for number in range(400)}
    model = scripted({"\n": answers, ".": answers}, template=NO_THINKING, route="math")
    with Collab(model, threads=1) as collab:
        stages = []
        unsure, voted = collab.ask(SUM, on_stage=stages.append), collab.ask(SUM, method="sc")
    assert (unsure.answer, unsure.abstained, len(unsure.candidates)) == ("not sure", True, 8)
    assert (voted.answer, voted.tie) == (min(voted.votes), True)
    # The tally grows by one vote at a time.
    assert list(dict.fromkeys(stage.count("×1") for stage in stages if "Reasoning" in stage)) == [*range(6)]


def test_a_thought_is_asked_for_its_answer_through_llama_cpp(scripted):
    answers = {f"It is {number}": 1 / 400 for number in range(400)}
    script = {"\n\n": answers, ".": answers, "\n": "<think>", "<think>": "hm", "hm": "hm", "s": " 777"}
    with Collab(scripted(script, route="math"), threads=1) as collab:
        answer = collab.ask(SUM)
    assert (answer.answer, answer.outputs[-1].thought.count("hm")) == ("777", 383)


THINKER = {
    "\n": "<think>",
    "<think>": {"red": 0.5, "blue": 0.5},
    "red": "</think>",
    "blue": "</think>",
    "</think>": "\n\n",
    "\n\n": "Seven, since three and four make it.",
    "s": {" 7": 0.8, " 9": 0.2},
}


@pytest.mark.parametrize(("kind", "text"), [("number", "7"), ("long", THINKER["\n\n"])])
def test_one_answer_is_decoded_over_several_thoughts(scripted, kind, text):
    with Collab(scripted(THINKER), threads=1) as collab:
        answer = collab.ask(SUM, method="collab", think=True, samples=6, kind=kind)
    [output] = answer.outputs
    assert answer.answer == text
    assert output.thought.count("red") + output.thought.count("blue") == 6 > output.thought.count("red") > 0
    assert [len(token.preferred) for token in answer._tokens] == [6, 6]


def test_the_lanes_end_where_their_answers_begin(scripted):
    with engine_for(scripted(THINKER)) as engine:
        prompter = Prompter(engine, make_settings(think=True), load_prompts())
        [trace] = engine.run([merging("collab", 6).run(Problem(prompter, Question("", SUM, "number")))])
        lanes = [
            "".join(map(engine.vocabulary.text, one.tokens)) for one in trace.completions[-1].request.prompts
        ]
    endings = {lane.partition("<think>")[2] for lane in lanes}
    assert endings == {f"{colour}</think>\n\nThe answer is" for colour in ("red", "blue")}


def test_collab_fuses_wordings_as_released_unless_only_thoughts_are_counted(scripted):
    with Collab(scripted(THINKER), threads=1) as collab:
        given = collab.ask(SUM, method="collab", think=True, samples=6, wordings=["3 plus 4?"])
        assert len(given.wordings) == 2
        assert collab.ask(SUM, method="collab", think=True, attempts=1).rejected
        with pytest.raises(InputError, match="at most 16 thoughts"):
            collab.ask(SUM, method="collab", think=True, samples=17)
