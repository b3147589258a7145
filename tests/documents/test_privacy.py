"""What must not be read, and what must not stay behind. Every key and password here is made up."""

import json
from email.message import EmailMessage
from pathlib import Path

import pytest
from click.testing import CliRunner
from documents.made import opened, texts, write

from collab_cli.cli.main import main
from collab_cli.documents import Corpus, whole_texts
from collab_cli.paths import cache_dir

KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "Qm9ndXM0" * 8 + "\n"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a.txt": "Text."}))


def stored_bytes():
    return b"".join(file.read_bytes() for file in (cache_dir() / "documents").iterdir())


SECRET_NAMES = (
    "id_rsa server.pem prod.env PROD.ENV credentials.json client_secret_12.json secrets/db passwords.csv"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((name, "albatross") for name in SECRET_NAMES.split()),
        ("deploy", KEY + "albatross"),
        ("notes.md", f"albatross\n\n```\n{KEY}```"),
        ("project.json", json.dumps({"name": "albatross", "private_key": KEY})),
    ],
)
def test_keys_and_credentials_are_read_only_when_named(name, content):
    write(Path(), {name: content})
    with opened(".") as (corpus, [notice]):
        assert len(corpus) == 1 and notice.startswith(f"Skipped {name}: ")
    assert b"albatross" not in stored_bytes()
    assert "albatross" in " ".join(texts(".", name))
    assert texts(".") == ["Text."]


@pytest.mark.parametrize(
    "name", ["secrets.py", "passwords.md", "tokenizer.json", "environment.txt", "keys.txt"]
)
def test_files_about_secrets_are_read(name):
    text = "password: Optional[str] = None\nA key starts with -----BEGIN PRIVATE KEY----- and goes on."
    write(Path(), {name: "Text." if name.endswith(".json") else text})
    with opened(".") as (corpus, notices):
        assert len(corpus) == 2 and notices == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("app.yaml", "port: 80\ndb_password: Albatross9"),
        ("app.py", 'port = 80\nAPI_KEY = "Albatross9"'),
        ("notes.md", "port 80: postgres://me:Albatross9@db/main"),
        ("app.yml", "port: 80\npass: Albatross9"),
        ("backup", "port=80\nDB_PASS=Albatross9\nMYSQL_PWD=Albatross9"),
        ("env", "port=80\nexport DB_PASSWORD=Albatross9"),
        ("notes.txt", "port 80, " + "ghp" + "_Albatross9" + "x" * 26),
    ],
)
def test_a_password_among_other_text_is_blanked_out(name, text):
    write(Path(), {name: text})
    with opened(".") as (corpus, [notice]):
        assert corpus.search("port", 1) and "blanked out" in notice
    assert b"albatross" not in stored_bytes().lower()
    assert texts(name) == [text]


def test_a_key_attached_to_a_mail_is_left_out():
    mail = EmailMessage()
    mail.set_content("Here it is.")
    mail.add_attachment(KEY, filename="deploy.txt")
    write(Path(), {"a.eml": bytes(mail)})
    with opened(".") as (corpus, [notice]):
        assert len(corpus) == 2 and "private key" in notice


@pytest.mark.parametrize(
    "git",
    [
        {".git/info/exclude": "mine.txt"},
        {
            ".git": "gitdir: .main/trees/b\n",
            ".main/trees/b/commondir": "../..\n",
            ".main/info/exclude": "mine.*",
        },
    ],
)
def test_git_s_own_list_of_exclusions_holds(git):
    write(Path(), git | {"mine.txt": "Mine.", "docs/mine.txt": "Mine.", "docs/b.txt": "Docs."})
    assert texts(".") == ["Text.", "Docs."] and texts("docs") == ["Docs."]


def test_no_link_is_followed_out_of_the_folder_or_to_a_hidden_file():
    write(Path(), {"docs/b.txt": "Docs.", "docs/.env": "Hidden."})
    for link, target in {"out.txt": "../a.txt", "up": "..", "in.txt": ".env"}.items():
        Path("docs", link).symlink_to(target)
    with opened("docs") as (corpus, notices):
        assert len(corpus) == 1 and len(notices) == 2 and all("a link out" in one for one in notices)
    assert texts("docs/out.txt") == ["Text."]


def test_run_folders_and_what_is_left_out_are_not_read():
    write(Path(), dict.fromkeys(["key.jsonl", "shots/a.csv", "old/run.json", "old/records.jsonl"], "Answer."))
    for paths in (["."], ["a.txt", "key.jsonl", "shots", "old"]):
        with Corpus.open(paths, print, leave_out=["./key.jsonl", Path("shots").absolute()]) as corpus:
            assert [passage.path for passage in corpus.passages()] == ["a.txt"]


def test_eval_reads_neither_its_answers_nor_its_run_and_resumes(random_gguf):
    rows = {
        name: json.dumps({"question": f"Which {name} text?", "answer": "albatross"}) for name in ("q", "s")
    }
    write(Path(), {f"{name}.jsonl": row for name, row in rows.items()})
    command = f"eval q.jsonl -f . --shots 1 --shots-from s.jsonl --method origin --threads 1 -m {random_gguf}"
    for _ in range(2):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
    [records] = Path("runs").glob("*/records.jsonl")
    assert len(records.read_text().splitlines()) == 1 and b"albatross" not in stored_bytes()


def test_a_deleted_file_s_words_leave_every_index():
    write(Path(), {"d/long.txt": "The ferry runs. " * 3000, "d/b.txt": "The albatross zeppelin. " * 90})
    texts("d"), texts(".")
    Path("d/b.txt").unlink()
    texts(".")
    assert not any(word in stored_bytes() for word in (b"batross", b"eppelin", b"b.txt"))
    assert (cache_dir() / "documents").stat().st_mode & 0o077 == 0


def test_an_index_of_another_release_is_removed_and_not_served(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("collab_cli.documents.indexing._reader", lambda: "older")
        patch.setattr("collab_cli.documents.formats.plain.decode", lambda data: "Stale.")
        assert texts(".") == ["Stale."]
    assert texts(".") == ["Text."] and b"Stale" not in stored_bytes()


def test_whole_texts_skips_the_same_files_and_stores_nothing():
    write(Path(), {"d/b.html": "<p>One.<p>Two.", "id_rsa": KEY, "logo.png": b"\0", ".hidden": "No."})
    notices = []
    assert list(whole_texts(["."], notices.append)) == [("a.txt", "Text."), ("d/b.html", "One.\n\nTwo.")]
    assert len(notices) == 1 and not cache_dir().exists()


def test_a_table_with_a_column_of_passwords_is_skipped():
    write(
        Path(),
        {
            "logins.csv": "site,user,password\nbank,tom,Albatross9\n",
            "rules.csv": "rule,password length\nold,8\n",
        },
    )
    with opened(".") as (corpus, [notice]):
        assert "logins.csv: it has a column of passwords" in notice
        assert (bool(corpus.search("rule", 1)), corpus.search("bank", 1)) == (True, [])
