"""Split subjects into reasoning and knowledge by how many of their questions hold `=`.

After arXiv 2604.19395. The paper's list of subjects is not available to us: the threshold and the
clusters are our reconstruction, fitted to its 18 reasoning and 39 knowledge subjects of MMLU.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from collab_cli.data.question import Question
from collab_cli.errors import InputError
from collab_cli.stored import without_mark

Half = Literal["reasoning", "knowledge"]
Clusters = Sequence[Sequence[str]]

THRESHOLD = 0.04
CLUSTERS: Clusters = (
    ("econometrics", "high_school_macroeconomics", "high_school_microeconomics", "professional_accounting"),
    ("college_physics", "electrical_engineering", "high_school_physics"),
    (
        *("abstract_algebra", "college_mathematics", "elementary_mathematics"),
        *("high_school_mathematics", "high_school_statistics"),
    ),
    ("college_chemistry", "high_school_chemistry"),
    ("college_computer_science", "high_school_computer_science", "machine_learning"),
)

# What the defaults give on MMLU's test rows.
_MMLU_REASONING = frozenset({"computer_security"}).union(*CLUSTERS)
_MMLU_KNOWLEDGE = frozenset(
    """anatomy astronomy business_ethics clinical_knowledge college_biology college_medicine
    conceptual_physics formal_logic global_facts high_school_biology high_school_european_history
    high_school_geography high_school_government_and_politics high_school_psychology
    high_school_us_history high_school_world_history human_aging human_sexuality international_law
    jurisprudence logical_fallacies management marketing medical_genetics miscellaneous moral_disputes
    moral_scenarios nutrition philosophy prehistory professional_law professional_medicine
    professional_psychology public_relations security_studies sociology us_foreign_policy virology
    world_religions""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Split:
    """Its fields are the JSON of `collab data split`."""

    reasoning: list[str]
    knowledge: list[str]
    equals_share: dict[str, float]


def split_subjects(
    questions: Sequence[Question], threshold: float = THRESHOLD, clusters: Clusters = CLUSTERS
) -> Split:
    """A subject is reasoning if it, or another of its cluster, has `=` in `threshold` of its questions."""
    totals = Counter(q.subject for q in questions if q.subject)
    if not totals:
        raise InputError("the split is by subject, and these questions have none; pass --subject-column")
    equals = Counter(q.subject for q in questions if "=" in q.question or any("=" in c for c in q.choices))
    shares = {subject: equals[subject] / totals[subject] for subject in sorted(totals)}
    reached = {subject for subject, share in shares.items() if share >= threshold}
    reasoning = reached.union(*(cluster for cluster in clusters if not reached.isdisjoint(cluster)))
    return Split([s for s in shares if s in reasoning], [s for s in shares if s not in reasoning], shares)


def subset(
    questions: Sequence[Question], half: Half, threshold: float = THRESHOLD, clusters: Clusters = CLUSTERS
) -> list[Question]:
    """One half of the questions. Take it before sampling: the shares need every row."""
    split = split_subjects(questions, threshold, clusters)
    subjects = set(split.reasoning if half == "reasoning" else split.knowledge)
    if not subjects:
        raise InputError(f"no subject falls in the {half} half; see `collab data split`, or drop --subset")
    return [question for question in questions if question.subject in subjects]


def mmlu_half(subject: str | None) -> Half | None:
    """The half of an MMLU subject in our reconstruction; None for any other subject."""
    if subject in _MMLU_REASONING:
        return "reasoning"
    return "knowledge" if subject in _MMLU_KNOWLEDGE else None


def read_clusters(source: str | None) -> Clusters:
    """The clusters that `--clusters` names: ours, none, or those of a JSON file."""
    if source is None or source == "none":
        return () if source else CLUSTERS
    from pydantic import TypeAdapter

    shape: TypeAdapter[list[list[str]] | dict[str, list[str]]] = TypeAdapter(
        list[list[str]] | dict[str, list[str]]
    )
    try:
        clusters = shape.validate_json(without_mark(Path(source).read_bytes()))
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise InputError(
            f'{source}: clusters must be UTF-8 JSON like {{"money": ["economics", "accounting"]}}'
        ) from error
    return list(clusters.values()) if isinstance(clusters, dict) else clusters
