"""Keys and credentials, which are read only from a file that the user named."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from collab_cli.documents.limits import Unreadable
from collab_cli.documents.splitting import Text

_SETTINGS_ENDINGS = (
    *(".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".cnf", ".config", ".properties"),
    *(".xml", ".sh"),
)
_FILES = """
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.ppk *.p8 *.p12 *.pfx *.jks *.keystore *.kdbx *.ovpn
    *.env *.env.* *.envrc *.secret *.secrets *.token *.tfvars *.tfstate *.tfstate.* *kubeconfig
    netrc _netrc *.netrc *htpasswd *pgpass pgpass.conf shadow
"""
# A page or a program about passwords is no secret, so these count only for lists and settings.
_LIST_OF_SECRETS = re.compile(
    r"(?:^|[\W_])(?:credentials?|creds|secrets?|passwords?|(?:api|access)[-_]?keys?|service[-_]?account|token)"
    r"(?:[-_.](?:\w*\d\w*|key|prod|production|dev|local)[\w.-]*)?$"
)
_LIST_ENDINGS = ("", ".txt", ".csv", ".xlsx", *_SETTINGS_ENDINGS)
_files = GitIgnoreSpec.from_lines(_FILES.split(), backend="simple")

_PRIVATE_KEY = re.compile(
    r"PRIVATE KEY(?: BLOCK)?-----[^-]{0,40}(?:[\w-]+: .{0,80}\s+){0,3}[A-Za-z0-9+/]{40}"
    r"|PuTTY-User-Key-File-\d: |AGE-SECRET-KEY-1[A-Z0-9]{50}"
)
# In each of these, the group is the secret.
_TOKEN = re.compile(
    r"\b(?:A[KS]IA(?=[A-Z0-9]{16}\b)|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|AIza|hf_|npm_"
    r"|pypi-|eyJ)(?=[\w-]{0,80}[A-Z])(?=[\w-]{0,80}\d)([\w-]{16,}(?:\.[\w-]{16,}){0,2})"
)
_IN_ADDRESS = re.compile(r"://[^\s/:@]{0,80}:([^\s/@$<{]{3,200})@")
_PASSWORD = r"pass(?:w(?:or)?d|phrase)|(?<![a-z])(?:pass|pwd)"
_NAME = rf"(?i:{_PASSWORD}|secret|token|(?:api|secret|access|private|account)[-_]?key)"
_VALUE = r"""([^\s"'$<{%\[(][^\s"']{5,200})"""
_QUOTED = re.compile(rf"""{_NAME}["']?[ \t]*[:=][ \t]*["']{_VALUE}["']""")
_IN_ENVIRONMENT = re.compile(rf"""(?:PASSW(?:OR)?D|_PASS|_PWD|SECRET|TOKEN|_KEY)=["']?{_VALUE}""")
_IN_SETTINGS = re.compile(rf"""{_NAME}["']?[ \t]*[:=>][ \t]*["']?([^\s"'$<{{%\[(][^\n"'<]{{5,200}})""")
_COLUMN_OF_PASSWORDS = re.compile(
    r"""(?i)(?:^|[|,;\t])[ "]*(?:\w+[ _])?(?:password|passphrase)[ "]*(?:[|,;\t]|$)"""
)


def check_name(name: str) -> None:
    path = PurePosixPath(name.lower())
    is_list = path.suffix in _LIST_ENDINGS and (
        _LIST_OF_SECRETS.search(path.stem) or path.parent.name in ("secrets", "credentials")
    )
    if is_list or _files.match_file(path.name):
        raise Unreadable("its name says that it holds keys or credentials; name the file to have it read")


def without_secrets(texts: Iterable[Text], name: str, warn: Callable[[str], None]) -> list[Text]:
    """A private key or a list of passwords makes a file unreadable. Other secrets are blanked out."""
    patterns = [_TOKEN, _IN_ADDRESS, _IN_ENVIRONMENT, _QUOTED]
    if name.lower().endswith(_SETTINGS_ENDINGS):
        patterns.append(_IN_SETTINGS)
    kept, blanked = [], False
    for source in texts:
        if _PRIVATE_KEY.search(source.text):
            raise Unreadable("it holds a private key; name the file to have it read")
        if any(_COLUMN_OF_PASSWORDS.search(table.header) for table in source.tables):
            raise Unreadable("it has a column of passwords; name the file to have it read")
        text = _blanked(source.text, patterns)
        if text != source.text:
            blanked = True
            source = replace(
                source,
                text=text,
                title=_blanked(source.title, patterns),
                headings=[one._replace(name=_blanked(one.name, patterns)) for one in source.headings],
                tables=[one._replace(header=_blanked(one.header, patterns)) for one in source.tables],
            )
        kept.append(source)
    if blanked:
        warn("what looks like a password or a token is blanked out; name the file to have it read whole")
    return kept


def _blanked(text: str, patterns: Iterable[re.Pattern[str]]) -> str:
    """Of the same length, so that places in the text still hold."""
    for pattern in patterns:
        text = pattern.sub(_starred, text)
    return text


def _starred(found: re.Match[str]) -> str:
    before, after = found.string[found.start() : found.start(1)], found.string[found.end(1) : found.end()]
    return before + "*" * len(found[1]) + after
