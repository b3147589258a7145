"""Folders and hub data sets. The real `datasets` resolves local folders; nothing reaches the network."""

from types import SimpleNamespace

import datasets
import pytest
from data.files import golds, read, refusal, write

from collab_cli.data import hub
from collab_cli.data.options import DataOptions
from collab_cli.data.sample import default_examples
from collab_cli.data.sources import on_hub
from collab_cli.errors import CollabError, InputError


@pytest.fixture(autouse=True)
def offline(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("COLLAB_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def rows(answer):
    return [{"question": "Which?", "answer": answer}]


def card(folder, **configs):
    """A data set as the hub stores it. Each file's one answer is `CONFIG SPLIT`."""
    lines = ["---", "configs:"]
    for config, splits in configs.items():
        lines += [f"- config_name: {config}", "  data_files:"]
        for split in splits:
            lines += [f"  - split: {split}", f"    path: {config}/{split}-*"]
            write(folder / config / f"{split}-00000-of-00001.parquet", rows(f"{config} {split}"))
    write(folder / "README.md", "\n".join([*lines, "---", "# Made up"]))
    return folder


def test_a_folder_gives_one_split(tmp_path):
    for name in ("train.jsonl", "dev.jsonl", "test.jsonl", ".hidden/test.jsonl"):
        write(tmp_path / name, rows(name))
    assert golds(read(tmp_path)) == [("test.jsonl",)]
    assert golds(read(tmp_path, split="train")) == [("train.jsonl",)]
    assert len(read(tmp_path, split="all")) == 3
    assert "--split dev or test or train or all" in refusal(tmp_path, split="validation")
    write(tmp_path / "notes.jsonl", rows("notes"))
    assert "only some of its files" in refusal(tmp_path)


def test_files_that_share_ids_add_their_names(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.csv", "id,question\n1,Which?\n")
    assert [question.id for question in read(tmp_path)] == ["a.csv:1", "b.csv:1"]


def test_missing_sources(tmp_path):
    assert "no such file" in refusal(tmp_path / "gone.csv")
    assert "holds no .jsonl" in refusal(tmp_path)


def test_a_card_picks_the_usual_configuration_and_split(tmp_path):
    card(tmp_path, socratic=["test"], main=["train", "test"])
    assert golds(read(tmp_path)) == [("main test",)]
    assert golds(read(tmp_path, split="train")) == [("main train",)]
    assert golds(read(tmp_path, config="socratic")) == [("socratic test",)]
    assert '--config with "socratic", "main"' in refusal(tmp_path, config="other")
    assert '"train", "test"' in refusal(tmp_path, split="dev")


def test_a_card_with_no_usual_configuration_asks_for_one(tmp_path):
    assert '--config with "en", "fr"' in refusal(card(tmp_path, en=["test"], fr=["test"]))


def test_medmcqa_passes_over_its_unlabelled_test_split(tmp_path):
    folder = card(tmp_path / "medmcqa", default=["train", "test", "validation"])
    assert golds(read(folder)) == [("default validation",)]


def test_mmlu_card_supplies_its_dev_rows(tmp_path):
    folder = card(tmp_path / "mmlu", anatomy=["test", "dev"], all=["test", "validation", "dev"])
    assert golds(default_examples(str(folder), DataOptions())) == [("all dev",)]


def test_csv_behind_a_card_keeps_its_cells(tmp_path):
    write(tmp_path / "README.md", "---\nconfigs:\n- config_name: default\n  data_files: q.csv\n---\n")
    write(tmp_path / "q.csv", "question,answer\na?,None\nb?,007\n")
    assert golds(read(tmp_path)) == [("None",), ("007",)]


@pytest.mark.parametrize("configs", [" [", "\n- config_name: default\n  data_files: gone.csv", " 7"])
def test_a_broken_card_is_named(tmp_path, configs):
    write(tmp_path / "README.md", f"---\nconfigs:{configs}\n---\n")
    assert "README.md" in refusal(tmp_path)


def test_folders_that_datasets_saves(tmp_path):
    splits = {name: datasets.Dataset.from_list(rows(name)) for name in ("train", "test")}
    datasets.DatasetDict(splits).save_to_disk(tmp_path)
    assert golds(read(tmp_path)) == [("test",)]


def test_hub_names_and_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert on_hub("owner/name") == ("owner/name", None)
    assert on_hub("hf:mine/name:train") == ("mine/name", "train")
    assert [on_hub(path) for path in ("mine/name", "gone/q.csv", "./a/b", "name")] == [None] * 4


def test_a_hub_data_set_is_fetched_once(tmp_path, monkeypatch):
    folder, calls, resolve = card(tmp_path, main=["train", "test"]), [], hub.card_files

    def from_folder(name, config, split):
        calls.append((name, split))
        return resolve(str(folder), config, split)

    monkeypatch.setattr(hub, "card_files", from_folder)
    assert golds(read("owner/name")) == golds(read("hf:owner/name")) == [("main test",)]
    assert golds(read("owner/name:train")) == [("main train",)]
    assert calls == [("owner/name", None), ("owner/name", "train")]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (datasets.exceptions.DatasetNotFoundError("absent"), InputError),
        (ConnectionError("down"), CollabError),
    ],
)
def test_a_wrong_name_is_bad_input_and_a_dead_network_is_not(monkeypatch, failure, raised):
    def fail(*args, **kwargs):
        raise failure

    monkeypatch.setattr(datasets, "get_dataset_config_names", fail)
    with pytest.raises(CollabError, match=f"owner/name: .*{failure}") as caught:
        read("hf:owner/name")
    assert caught.type is raised


def test_the_offline_fallback_of_datasets_is_a_network_failure(monkeypatch):
    cached = SimpleNamespace(config=datasets.BuilderConfig())
    monkeypatch.setattr(datasets, "get_dataset_config_names", lambda name: ["default"])
    monkeypatch.setattr(datasets, "load_dataset_builder", lambda *args, **kwargs: cached)
    with pytest.raises(CollabError, match="Check the name and the network"):
        read("hf:owner/name")
