import pytest
from report.made_up import record, result, write_run

from collab_cli.analysis.runs import load_runs
from collab_cli.analysis.summary import summarise
from collab_cli.errors import InputError
from collab_cli.evaluation.records import Fingerprint
from collab_cli.report.build import build_report


def summary_of(path, records, **options):
    return summarise(*load_runs([write_run(path, records)]), **options)


def test_figures_by_hand(tmp_path):
    records = [
        record(0, {"origin": result(0, None, unparsed=1), "paraavg": 1 / 3, "collab": result(1, 0.9)}),
        record(1, {"origin": 1, "paraavg": 1, "collab": result(0, 0.2, truncated=1)}),
        record(2, {"origin": 0, "paraavg": 0, "collab": result(1, 0.7)}),
        record(3, {"origin": None, "paraavg": None, "collab": None}, answers=[]),
        record(4, {}, error="too long"),
    ]
    summary = summary_of(tmp_path, records)
    origin, paraavg, collab = summary.methods.values()
    assert (summary.n, summary.scored, summary.failed, summary.usage.prompt_tokens) == (5, 3, 1, 40)
    assert [m.accuracy for m in (origin, paraavg, collab)] == pytest.approx([1 / 3, 4 / 9, 2 / 3])
    assert (origin.unparsed, origin.versus, origin.pearson) == (1, None, None)
    assert (collab.truncated, collab.tokens, collab.auroc, collab.ece) == (1, 40, 1, pytest.approx(0.2))
    assert (collab.versus.baseline, collab.versus.fixed, collab.versus.broken) == ("origin", 2, 1)
    assert paraavg.versus.delta == pytest.approx(1 / 9)


@pytest.mark.parametrize(
    ("methods", "baseline", "expected"),
    [
        ("direct cot sc@3 sc auto", None, [None, "direct", "cot", "cot", "cot"]),
        ("direct auto origin", None, [None, "origin", None]),
        ("direct auto collab", None, [None, "direct", None]),
        ("direct cot sc@3", "direct", [None, "direct", "direct"]),
    ],
)
def test_baselines(tmp_path, methods, baseline, expected):
    summary = summary_of(tmp_path, [record(0, dict.fromkeys(methods.split(), 1))], baseline=baseline)
    assert [m.versus and m.versus.baseline for m in summary.methods.values()] == expected


@pytest.mark.parametrize(
    ("preset", "test", "p"),
    [
        (None, "exact McNemar", 0.031),
        ("self-collab", "exact McNemar", 0.031),
        ("self-consistency", "boot", 0.004),
    ],
)
def test_only_the_self_consistency_preset_keeps_the_bootstraps_p(tmp_path, preset, test, p):
    records = [record(n, {"direct": 0, "cot": int(n < 6)}) for n in range(200)]
    (section,) = build_report(load_runs([write_run(tmp_path, records, settings={"preset": preset})])).sections
    assert section.summary.methods["cot"].versus.p == pytest.approx(p, abs=0.002)
    assert test in section.tables[1].note.partition(".")[0]


def test_breakdown_by_a_column_in_any_case(tmp_path):
    records = [record(n, {"origin": n % 2}, columns={"Level": level}) for n, level in enumerate(["10", "2"])]
    groups = summary_of(tmp_path, [*records, record(2, {"origin": 1})], by="level").groups
    assert [(name, g.methods["origin"].accuracy) for name, g in groups.items()] == [
        ("2", 1),
        ("10", 0),
        ("", 1),
    ]


def test_bad_options_name_the_good_ones(tmp_path):
    (run,) = load_runs([write_run(tmp_path, [record(n, columns={"row": str(n)}) for n in range(501)])])
    with pytest.raises(InputError, match="--baseline takes origin, collab"):
        summarise(run, baseline="cot")
    with pytest.raises(InputError, match="--by takes kind, row"):
        summarise(run, by="subject")
    with pytest.raises(InputError, match="501 different values"):
        summarise(run, by="row")


def gaining(fixed, subject=None, kind="choice"):
    """Four questions, of which `cot` fixes this many."""
    return [
        record(f"{subject}{n}", {"direct": 0, "cot": int(n < fixed)}, subject=subject, kind=kind)
        for n in range(4)
    ]


MMLU = (
    gaining(4, "college_physics")
    + gaining(1, "econometrics")
    + gaining(2, "anatomy")
    + gaining(0, "virology")
)


def test_mmlu_halves_and_the_splits_auc(tmp_path):
    summary = summary_of(tmp_path, MMLU)
    assert {half: g.methods["cot"].accuracy for half, g in summary.halves.items()} == {
        "reasoning": 5 / 8,
        "knowledge": 2 / 8,
    }
    assert summary.split.auc == 3 / 4


def test_another_set_with_one_mmlu_subject_has_no_halves(tmp_path):
    assert summary_of(tmp_path, gaining(1, "anatomy") + gaining(1, "dental")).halves is None


def test_each_half_is_set_beside_the_run_it_should_mirror(tmp_path):
    sets = {"medmcqa": gaining(1, "Dental"), "mmlu": MMLU, "gsm8k": gaining(3, kind="number")}
    paths = [
        write_run(tmp_path / name, rows, data=Fingerprint(name=name, sha256=name))
        for name, rows in sets.items()
    ]
    assert [(row.data, row.gain["cot"]) for row in build_report(load_runs(paths)).mirror] == [
        ("mmlu: reasoning", 5 / 8),
        ("gsm8k", 3 / 4),
        ("mmlu: knowledge", 2 / 8),
        ("medmcqa", 1 / 4),
    ]


def test_runs_side_by_side_are_named_by_what_differs(tmp_path):
    paths = [write_run(tmp_path / str(n), [record(0)], settings={"seed": n, "shots": n}) for n in (0, 5)]
    (table,) = build_report(load_runs(paths)).overview
    assert table.rows == [["tiny", f"facts.csv (shots={n})", "1", "0.0", "100.0 (+100.0)"] for n in (0, 5)]
