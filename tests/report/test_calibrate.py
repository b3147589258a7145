import json

import numpy as np
import pytest
from click.testing import CliRunner
from report.made_up import record, result, write_run

from collab_cli.analysis.calibration import find_threshold, fit_curve
from collab_cli.analysis.statistics import calibration_error
from collab_cli.cli.main import main
from collab_cli.errors import InputError
from collab_cli.methods.calibration import find_calibration

MODELS = ["a" * 64]


def probabilities(random, count):
    confidence = random.beta(0.7, 0.7, count)
    return confidence, 0.9 * confidence**2


def votes(random, count):
    confidence = random.choice([0.2, 0.4, 0.6, 0.8, 1], count, p=[0.1, 0.2, 0.2, 0.15, 0.35])
    return confidence, 0.1 + 0.8 * confidence**2


def answers(world, count, seed=0):
    random = np.random.default_rng(seed)
    confidence, chance = world(random, count)
    return confidence, random.binomial(1, chance).astype(float)


def calibrate(path, count, *options, methods=("origin",), world=probabilities):
    pairs = enumerate(zip(*answers(world, count), strict=True))
    write_run(path, [record(n, dict.fromkeys(methods, result(right, level))) for n, (level, right) in pairs])
    return CliRunner().invoke(main, ["calibrate", str(path), *options])


@pytest.mark.parametrize("world", [probabilities, votes])
def test_a_few_hundred_answers_calibrate_other_questions(world):
    confidence, correct = answers(world, 5000, seed=99)
    curves = [fit_curve(*answers(world, 400, seed)) for seed in range(5)]
    errors = [calibration_error(np.array(list(map(curve, confidence))), correct) for curve in curves]
    assert np.mean(errors) < 0.05 < calibration_error(confidence, correct)


def test_a_misleading_confidence_gets_the_plain_accuracy():
    curve = fit_curve(np.linspace(0, 1, 40), np.array([1.0] * 10 + [0.0] * 30))
    assert [curve(0), curve(1)] == pytest.approx([0.25, 0.25])


def test_an_unreachable_precision_is_rarely_promised():
    def just_short(random, count):
        return random.random(count), np.full(count, 0.799)

    promised = [find_threshold(*answers(just_short, 300, seed), 0.8) is not None for seed in range(300)]
    assert np.mean(promised) <= 0.05


def test_a_threshold_never_splits_a_tie():
    confidence = np.array([1.0] * 60 + [0.8] * 140)
    assert find_threshold(confidence, np.array([1.0] * 120 + [0.0] * 80), 0.8) == 1


def test_a_stored_calibration_is_found_only_for_its_model_method_and_kind(tmp_path):
    shown = calibrate(tmp_path / "run", 600, "--precision", "0.6")
    stored = find_calibration(MODELS, "origin", "text")
    confidence, correct = answers(probabilities, 20_000, seed=99)
    assert stored.p_correct(0.5) == pytest.approx(0.225, abs=0.07)
    assert correct[confidence >= stored.threshold].mean() >= stored.precision == 0.6
    assert stored.coverage == pytest.approx((confidence >= stored.threshold).mean(), abs=0.05)
    assert f"coverage {stored.coverage:.1%}" in shown.stdout
    assert (
        find_calibration(["b" * 64], "origin", "text")
        is find_calibration(MODELS, "sc", "text")
        is find_calibration(MODELS, "origin", "choice")
        is None
    )


@pytest.mark.parametrize(("options", "samples"), [([], 20), (["--method", "sc@3"], 3)])
def test_sc_is_stored_with_its_sample_count(tmp_path, options, samples):
    calibrate(tmp_path / "run", 60, *options, methods=["sc@3", "sc@20"], world=votes)
    assert find_calibration(MODELS, "sc", "text").settings == {"shots": 5, "seed": 0, "samples": [samples]}


def test_a_small_run_says_so(tmp_path):
    refused = calibrate(tmp_path / "tiny", 10)
    assert (refused.exit_code, find_calibration(MODELS, "origin", "text")) == (2, None)
    assert "too small" in refused.stderr
    assert "too small" in calibrate(tmp_path / "small", 40, "--precision", "0.8").stdout
    assert find_calibration(MODELS, "origin", "text").threshold is None


@pytest.mark.parametrize("precision", ["80", "1", "0", "nan"])
def test_precision_is_a_share(tmp_path, precision):
    assert "between 0 and 1" in calibrate(tmp_path / "run", 1, "--precision", precision).stderr


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 2}', "format 2 .* upgrade"), ('{"form', "damaged")]
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, text, message):
    (stored,) = json.loads(calibrate(tmp_path / "run", 40, "--json").stdout)["calibrations"]
    tmp_path.joinpath(stored["file"]).write_text(text)
    with pytest.raises(InputError, match=message):
        find_calibration(MODELS, "origin", "text")
