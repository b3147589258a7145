"""One question being answered: what a method is given, and the usual ways of putting it to the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from collab_cli.answers import letter
from collab_cli.data.question import Question
from collab_cli.documents import Corpus
from collab_cli.engine.constraints import OneOf
from collab_cli.engine.request import Prompt, Request, T, Task
from collab_cli.llama import Tokens
from collab_cli.methods.prompter import Examples, Prompter
from collab_cli.methods.settings import Settings

Form = Literal["text", "number", "choice", "long"]
"""What an answer is: one of the kinds of short answer, or a full reply."""
Purpose = Literal["fact", "yesno", "math", "steps", "write", "all"]
"""What a request wants of documents. prompts/read-route.toml says what each means."""
MASK = "[MASK]"
_LONGEST_SHORT_ANSWER = 100
"""In bytes."""
_SHORT_TOKENS, _TYPED_TOKENS = 32, 2048
_LEAD = "The answer is"


@dataclass
class Problem:
    prompter: Prompter
    question: Question
    shots: Sequence[Question] | None = None
    """None takes the examples in the prompt files."""
    corpus: Corpus | None = None
    """The documents to answer from."""
    preamble: str = ""
    """Passages that stand before the question, in whatever wording it is put."""
    history: Examples = ()
    """The conversation so far, as questions and answers."""
    piped: str | None = None
    """The text on stdin, which is also one of the documents."""
    purpose: Purpose = "fact"
    may_explain: bool = False
    """Whether the user allows a sentence in place of the short answer that documents were routed to."""
    standalone: str = ""
    """A follow-up about documents, written out so that it can be understood alone."""
    forms: tuple[Form, ...] = ("text",)
    """Those that the answer may take. Once the problem is routed there is one."""
    on_stage: Callable[[str], None] = lambda stage: None
    on_text: Callable[[str], None] | None = None
    """Receives a long answer as it is written."""
    on_thought: Callable[[str], None] | None = None
    """The same for its thought."""
    goes_on: Callable[[str], bool] | None = None
    """Ends a long answer as soon as it is false of the text so far."""
    on_retract: Callable[[], None] | None = None
    """Hears that the long answer so far was a thought after all, for a listener that can take it back."""
    probe: Tokens = ()
    """The decisions behind a schema's closed fields also give these tokens' probabilities."""
    scores_chains: bool = False
    """Whether chains come with their tokens' probabilities, which takes a softmax for each."""
    _done: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def text(self) -> str:
        return self.question.question

    @property
    def sought(self) -> str:
        """What the documents are searched and read for."""
        return self.standalone or self.text

    @property
    def settings(self) -> Settings:
        return self.prompter.settings

    @property
    def long(self) -> bool:
        return self.forms == ("long",)

    def in_form(self, form: Form) -> "Problem":
        """The problem with its form settled. Methods that settle on the same one share their work."""
        if form not in self._done:
            question = replace(self.question, kind="text" if form == "long" else form)
            settled = replace(self, question=question, forms=(form,))
            self._done[form] = settled._done[form] = settled
        found: Problem = self._done[form]
        return found

    def once(self, task: Callable[["Problem"], Task[T]]) -> Task[T]:
        """The task's result, computed for the first method that needs it."""
        if task not in self._done:
            self._done[task] = yield from task(self)
        result: T = self._done[task]
        return result

    def stage(self, name: str) -> Callable[[str], None]:
        """Reports a stage, and returns an `on_text` for a request that reports its text so far too."""
        line = f"{name}  "

        def on_text(text: str) -> None:
            nonlocal line
            self.on_stage(line := line + text)

        self.on_stage(name)
        return on_text

    def seed(self, purpose: str) -> str:
        """It follows the question's text, so that its place in a file does not matter."""
        return f"{self.settings.seed}/{purpose}/{posed(self.text, self.question.choices)}"

    def request(self, *wordings: str) -> Request:
        """For one short, greedy answer. Several wordings decode in lockstep."""
        return self.short_request([self.prompt(wording) for wording in wordings])

    def prompt(self, wording: str, file: str = "answer") -> Prompt:
        """For a short answer. `file` is the prompt for a plain question."""
        prompter, think, choices = self.prompter, self.settings.think, self.question.choices
        name = "choice" if choices else "cloze" if MASK in self.text else file
        examples: Examples = prompter.prompts[name].examples
        if self.shots is not None:
            examples = [(posed(shot.question, shot.choices), shot.answers[0]) for shot in self.shots]
        labels = ("Question:", "Answer:") if choices else ("Q:", "A:")
        prompt = prompter.prompt(
            name, examples, self.posed(wording), labels, think=think, history=self.history
        )
        if choices and prompter.chats(examples) and not think:
            return prompt.extended(prompter.template.encode(_LEAD))
        return prompt

    def posed(self, wording: str) -> str:
        """A wording with all that belongs to it: passages, the instruction, and the options."""
        question = self.question
        meanings = question.meanings or [""] * len(question.choices)
        options = [": ".join(filter(None, pair)) for pair in zip(question.choices, meanings, strict=True)]
        fields = f"Answer in JSON:\n{question.schema.shape.listing()}" if question.schema else ""
        return self.preamble + posed(
            "\n".join(filter(None, [wording, question.instruction, fields])), options
        )

    def line_request(self, prompts: Sequence[Prompt]) -> Request:
        """Greedy, to the end of the line."""
        return Request(
            prompts,
            max_tokens=self.settings.max_tokens or _SHORT_TOKENS,
            seed=self.seed("answer"),
            fusion=self.settings.fusion,
            stop=("\n",),
            thought_tokens=self.prompter.thought_tokens,
            thought_sampling=self.prompter.chain_sampling,
        )

    def short_request(self, prompts: Sequence[Prompt]) -> Request:
        """A choice question gets the likeliest letter, unless a thought comes first."""
        if self.question.schema:
            return self.typed_request(prompts)
        request = self.line_request(prompts)
        if not self.question.choices:
            return request
        return replace(request, stop=()) if self.settings.think else self.for_letter(request)

    def typed_request(self, prompts: Sequence[Prompt]) -> Request:
        """Greedy, for one value of the question's schema."""
        from collab_cli.engine.grammar import Grammar

        assert self.question.schema
        return replace(
            self.line_request(prompts),
            max_tokens=self.settings.max_tokens or _TYPED_TOKENS,
            stop=(),
            constraint=Grammar(self.question.schema.grammar_with_every_key, self.prompter.vocabulary),
            stop_on_loop=True,
        )

    def for_letter(self, request: Request) -> Request:
        """The request, limited to the letters of the options."""
        lead, letters = self.prompter.letters(len(self.question.choices))
        longest = max(map(len, letters))
        return replace(
            request,
            prompts=[prompt.extended(lead) for prompt in request.prompts],
            constraint=OneOf(letters),
            max_tokens=longest,
            watched=tuple(tokens[0] for tokens in letters) if longest == 1 else (),
        )


def prepare(
    prompter: Prompter,
    question: Question,
    forms: tuple[Form, ...] | None = None,
    shots: Sequence[Question] | None = None,
    **surroundings: Any,
) -> Problem:
    """The problem that `ask`, `eval` and `serve` give a method. `forms` are those that the user allows."""
    problem = Problem(prompter, _hidden(question), shots and [*map(_hidden, shots)], **surroundings)
    problem.question = replace(problem.question, answers=(), rationale=None)
    problem.forms = ("choice",) if question.choices else forms or _open_forms(problem)
    return problem


def _open_forms(problem: Problem) -> tuple[Form, ...]:
    """What is settled without asking the model."""
    if problem.question.schema:
        return ("text",)
    if problem.shots is not None or problem.settings.preset:
        # The examples, and the papers, have short answers.
        return ("text",) if MASK in problem.text else ("text", "number")
    return ("long",) if problem.settings.system else forms_by_request(problem)


def forms_by_request(problem: Problem) -> tuple[Form, ...]:
    """A blank is filled in, and a conversation that has had a full reply goes on with full replies."""
    if MASK in problem.text:
        return ("text",)
    last_reply = problem.history[-1][1] if problem.history else ""
    if "\n" in last_reply or len(last_reply.encode()) > _LONGEST_SHORT_ANSWER:
        return ("number", "long")
    return ("text", "number", "long")


def _hidden(question: Question) -> Question:
    """A method reads passages only through its corpus, and is never told which of them matter."""
    return replace(question, context=(), gold_titles=())


def posed(text: str, choices: Sequence[str]) -> str:
    """A question as the model reads it."""
    return "\n".join([text, *(f"{letter(index)}. {choice}" for index, choice in enumerate(choices))])
