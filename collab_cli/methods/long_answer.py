"""A complete reply through the chat template, as plain chat would give it."""

import re
from collections.abc import Sequence

from collab_cli.engine.request import Completion, Prompt, Request, Sampling, Task
from collab_cli.engine.template import Message
from collab_cli.methods.problem import MASK, Problem
from collab_cli.methods.trace import Trace, Wording

_LONG_TOKENS = 2048
_MOST_WORDS = 12
"""In a short answer, and in a phrase such as "capital of Norway" that stands for a question."""

_VERBS = """
    explain describe write rewrite rephrase reword summari[sz]e tl;?dr translate draft compose create generate
    make implement refactor debug fix correct proofread edit improve review compare contrast outline plan
    suggest recommend brainstorm list show teach help define discuss analy[sz]e elaborate continue prove
    shorten convert expand extract turn sort format design expliquez? écri[sv]e?z? résume[rz]? tradui[st]e?z?
    erkläre? schreibe? fasse übersetze explica escribe resume traduce
"""
_ALSO_IN_SUMS = "write make show help list compare plan turn continue convert expand format design"
"""Verbs that open a sentence of a word problem too, as in "Plan A costs $5"."""
_EXPLAIN_UNSPACED = "なぜ|説明|要約|翻訳|为什么|為什麼|解释|总结|翻译"
_OPENING = (
    r"(?:^|[.!?:,] |\n)\W{0,20}(?:(?:please|now|also|then|just|briefly|(?:can|could|would|will) you) )*"
)
_TASK = re.compile(
    rf"{_OPENING}(?:{'|'.join(_VERBS.split())}|sum up|walk me|give (?!(?:me |us )?the\b)"
    r"|tell (?:me|us) (?:about|more|how|why|an?))\b(?! (?:is|was|are|were)\b)"
)
_OPEN_QUESTION = re.compile(
    r"\bhow (?:do|does|did|can|could|to|should|would|might|is|are|was|were|come|i|we)\b|\bwhy\b"
    r"|\b(?:differences? between|pros and cons|best way|step by step|summary of)\b"
    r"|\b(?:key|main) (?:points|ideas|differences|causes|features)\b"
    r"|\bwhat (?:happens|happened|causes|caused|should|if|are some|are the (?:steps|benefits|risks))\b"
    r"|\bwhat .* (?:mean|do|about)\W*$|\bwhat(?: is|['’]s) (?:a good|wrong)\b"
    r"|^\W*what(?: is| are|['’]s) (?:an? )?(?!the\b)[^\W\d][\w+#-]*(?: \S+)?(?: in \S+)?\W*$"
    r"|\bis it (?:safe|ok|okay|possible|better|worth|normal|bad|good)\b"
    r"|^\W*(?:an? )?(?:\w+ )?(?:regex|code|script|function|query"
    r"|examples?|tips|ideas|recipe) (?:to|for|that)\b"
    r"|\b(?:should|can|do) (?:i|we)\b|(?:^|[.!?,] )(?:i|my)\b|^\W*(?:hi|hello|hey|thanks|thank you)\b|```"
    r"|\b(?:pourquoi|comment (?!s['’]appel)|warum|wie (?:kann|funktioniert|mache)|por qué|cómo (?!se llama))"
    rf"|{_EXPLAIN_UNSPACED}|どうやって|方法|書いて|について教えて|如何|怎么|写一|介绍"
)
_BEYOND_A_SUM = re.compile(
    rf"{_OPENING}(?:(?:{'|'.join(verb for verb in _VERBS.split() if verb not in _ALSO_IN_SUMS.split())})\b"
    r"|why|how (?:do i|can i|to)|what(?: is|['’]s) wrong|what does (?:this|the following) (?:\w+ )?do\b"
    r"|show (?:me )?(?:how|the steps)|write (?:me )?(?:an? |(?:\w+ )?code\b))|```"
    rf"|{_EXPLAIN_UNSPACED}"
)
_ONE_FACT = re.compile(r"\W*(?:who|when|which|(?:in )?what year|how (?:many|much|old))\b[^?\n]*\??\W*")
_QUESTION = re.compile(r"[?？]|\b(?:what|which|who|whom|whose|when|where|how)\b")


def wants_long_answer(text: str) -> bool:
    """It asks to explain, write, summarise or show how, and not for a name, a date or a number."""
    if MASK in text:
        return False
    text = _ends(text)
    if _ONE_FACT.fullmatch(text) and not re.search(r"\b(?:should|and (?:why|how)|better|explain)\b", text):
        return False
    if _TASK.search(text) or _OPEN_QUESTION.search(text):
        return True
    return is_long(text) and not _QUESTION.search(text)


def asks_for_text(text: str) -> bool:
    """Whether even a request that holds a sum wants more than its result."""
    return bool(_BEYOND_A_SUM.search(_ends(text)))


def _ends(text: str) -> str:
    """A request stands before or after the text that it is about. This also bounds the patterns' time."""
    return (text if len(text) < 2000 else f"{text[:1000]}\n{text[-1000:]}").casefold()


def is_long(text: str) -> bool:
    return "\n" in text or len(text.split()) > _MOST_WORDS


def write(problem: Problem) -> Task[Trace]:
    return (yield from write_fused(problem, [problem.text]))


def write_fused(problem: Problem, wordings: Sequence[str], also: Sequence[Completion] = ()) -> Task[Trace]:
    prompts = [long_prompt(problem, wording) for wording in wordings]
    trace = yield from write_from(problem, prompts, problem.prompter.thought_tokens, also)
    return trace.replace(wordings=[Wording(text=wording, weight=1 / len(wordings)) for wording in wordings])


def write_from(
    problem: Problem, prompts: Sequence[Prompt], thought_tokens: int, also: Sequence[Completion] = ()
) -> Task[Trace]:
    """One reply to all the prompts, in lockstep. It is greedy unless a temperature is given."""
    prompter, settings = problem.prompter, problem.settings
    problem.on_stage("Writing")
    request = Request(
        prompts,
        max_tokens=settings.max_tokens or _LONG_TOKENS,
        seed=problem.seed("answer"),
        sampling=Sampling() if settings.temperature is None else prompter.sampling,
        fusion=settings.fusion,
        stop=() if prompter.chats(()) else ("\nQ:",),
        thought_tokens=thought_tokens,
        thought_sampling=prompter.sampling,
        on_text=problem.on_text,
    )
    [answers] = yield [request]
    trace = Trace.of(answers, also, reading="whole")
    # The product of hundreds of probabilities says how long the answer is, and nothing of how good.
    trace.outputs[0].probability = None
    return trace


def long_prompt(problem: Problem, wording: str) -> Prompt:
    prompter, system = problem.prompter, problem.settings.system
    text = problem.preamble + wording
    if not prompter.chats(()):
        turns = "".join(f"Q: {asked}\nA: {reply}\n\n" for asked, reply in problem.history)
        return prompter.template.completion(f"{system}\n\n" if system else "", f"{turns}Q: {text}\nA:")
    messages = [*prompter.system(), *prompter.turns(problem.history), Message("user", text)]
    return prompter.template.conversation(messages, problem.settings.think)
