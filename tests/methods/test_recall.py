"""`auto` on free text, through llama.cpp. The scripted model sees only the token before."""

import pytest
from tiny import complete, engine_for

from collab_cli.data.question import Question
from collab_cli.engine.request import Prompt, Request
from collab_cli.methods.auto import auto
from collab_cli.methods.auto.recall import rank, rivals
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.settings import make_settings

QUESTION = Question("", "What is the capital of Suffolk?")
ENDINGS = dict.fromkeys((" Ely", " ely.", " Ipswich", " Suffolk", "York", "port"), "\n")


def problem_of(engine, **settings):
    return Problem(Prompter(engine, make_settings(**settings), load_prompts()), QUESTION)


def answered(model, **settings):
    with engine_for(model) as engine:
        [trace] = engine.run([auto(problem_of(engine, **settings))])
    return trace


def test_ranked_samples_begin_with_the_likeliest_tokens_in_order(scripted):
    with engine_for(scripted({":": {"a": 0.2, "b": 0.5, "c": 0.3}, "c": "d"})) as engine:
        [samples] = complete(
            engine, Request([engine.template.completion("", "A:")], 4, range(3), ranked=True)
        )
    assert [sample.text for sample in samples] == ["b", "cd", "a"]


def test_a_sure_first_answer_costs_nothing_more(scripted):
    trace = answered(scripted({":": {" Ipswich": 0.9, " Ely": 0.1}} | ENDINGS))
    assert (trace.route, trace.outputs[0].text, len(trace.completions)) == ("sure", "Ipswich", 1)


def test_only_high_effort_works_on_a_hopeless_first_answer(scripted):
    model = scripted({":": {f" {number}": 1 / 60 for number in range(60)}})
    assert [answered(model, effort=effort).route for effort in ("normal", "high")] == ["guess", "recall"]


def test_the_likeliest_whole_answer_beats_the_likeliest_first_token(scripted):
    script = {":": {" New": 0.59, " Ipswich": 0.4, " Ely": 0.01}, " New": {"York": 0.55, "port": 0.45}}
    trace = answered(scripted(script | ENDINGS), effort="low")
    [output] = trace.outputs
    assert (trace.route, output.text, trace.candidates) == ("likeliest", "Ipswich", ["NewYork"])
    assert output.probability == pytest.approx(0.4, abs=0.01)


def test_spellings_of_one_answer_add_up(scripted):
    script = {":": {" Ipswich": 0.4, " Ely": 0.35, " ely.": 0.25}}
    [output] = answered(scripted(script | ENDINGS), effort="low").outputs
    assert (output.text, output.probability) == ("Ely", pytest.approx(0.6, abs=0.01))


def test_a_rival_that_runs_on_is_left_out(scripted):
    script = {":": {" Ipswich": 0.55, " it": 0.45}, " it": " it"}
    assert answered(scripted(script | ENDINGS), effort="low").candidates == []


def test_a_model_that_writes_nothing_gives_no_answer(scripted):
    trace = answered(scripted({}))
    assert (trace.outputs[0].text, trace.candidates) == ("", [])


@pytest.mark.parametrize(("weight", "winner", "mean"), [(0.1, "A", 0.35), (0.4, "B", 0.65)])
def test_a_view_overturns_the_question_as_far_as_its_weight_goes(scripted, weight, winner, mean):
    script = {":": " ", " ": {"A": 0.6, "B": 0.4}, "A": "\n", "B": "\n", "=": {"A": 0.1, "B": 0.9}}

    def task(problem):
        template = problem.prompter.template
        [[first]] = yield [Request([template.completion("", "? ")], 4, stop=("\n",))]
        answers = [first, *(yield from rivals(first))]
        # This model would not see the view across the space before an answer.
        template.encode = lambda text: problem.prompter.vocabulary.encode(text.lstrip())
        ranked, _ = yield from rank(problem, answers, [Prompt(template.encode("="), weight=weight)])
        return ranked[0]

    with engine_for(scripted(script)) as engine:
        [best] = engine.run([task(problem_of(engine))])
    assert (best.completion.text, best.probabilities.mean()) == (winner, pytest.approx(mean, abs=0.01))


def test_both_views_are_reported_with_their_weights(scripted):
    model = scripted({":": {" Ipswich": 0.7, " Ely": 0.3}, " Ipswich": {"\n": 0.4, " [": 0.6}, " [": "\n"})
    texts, weights = zip(*((one.text, one.weight) for one in answered(model).wordings), strict=True)
    assert texts == (QUESTION.question, f"{QUESTION.question} (Ipswich [)", "Ipswich …")
    assert weights == pytest.approx([share / 1.65 for share in (1, 0.25, 0.4)])
