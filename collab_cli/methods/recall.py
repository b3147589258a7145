"""`auto` for a free-text question: the answer is fused over the question and two views of it."""

from dataclasses import replace

from collab_cli.engine.request import Task
from collab_cli.methods import views
from collab_cli.methods.case import Case
from collab_cli.methods.ensemble import origin
from collab_cli.methods.short import free_request
from collab_cli.methods.work import Outcome, Output, Wording, Work

_SURE = 0.9


def recall(case: Case) -> Task[Outcome]:
    first = yield from case.once(origin)
    [plain] = first.spent
    if plain.probability >= _SURE:
        return replace(first, route="sure")
    case.on_stage("Recalling")
    [recalled], [opened] = yield [views.recall_request(case), views.opening_request(case)]
    others = list(filter(None, [views.recall_view(case, recalled), views.opening_view(case, opened)]))
    fused = [views.View(case.question.question, replace(plain.request.prompts[0], weight=2)), *others]
    case.on_stage("Answering")
    [[answer]] = yield [replace(free_request(case, [view.prompt for view in fused]), on_text=case.on_text)]
    total = sum(view.prompt.weight for view in fused)
    work = Work(
        outputs=[Output.of(answer)],
        wordings=[Wording(text=view.text, weight=view.prompt.weight / total) for view in fused],
        candidates=[plain.text],
    )
    return Outcome("auto", work, [plain, recalled, opened, answer], "recall")
