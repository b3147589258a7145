"""Source code, with a section for each class and function.

Languages differ in their keywords, but nearly all code indents a definition's body. So a definition is found
by the shape of its first line, and ends where the indentation does.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from collab_cli.documents.splitting import Heading, Text

_HASH_COMMENTS = ".py .pyi .pyx .rb .rake .sh .bash .zsh .pl .pm .r .jl .ex .exs .nim .cr .ps1 .gd"
_SLASH_COMMENTS = """
    .c .h .cc .cpp .cxx .hpp .hh .cu .m .mm .cs .java .kt .kts .scala .groovy .go .rs .swift .dart .zig .php
    .js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte .sol .proto
"""
_COMMENTS = (
    dict.fromkeys(_HASH_COMMENTS.split(), r"\#.*")
    | dict.fromkeys(_SLASH_COMMENTS.split(), r"//.*|/\*(?s:.*?)(?:\*/|\Z)|`[^`]*`")
    | {".lua": r"--\[\[(?s:.*?)(?:\]\]|\Z)|--.*"}
)
ENDINGS = tuple(_COMMENTS)
_STRINGS = r""" "{3}(?s:.*?)"{3} | '{3}(?s:.*?)'{3} | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' """

_MODIFIERS = r"(?:[\w@]+(?:\([\w ]*\))?\ +){0,6}?"
_GENERICS = r"(?:<(?:[^<>]|<[^<>]*>)*>)?"
_TYPE = re.compile(
    rf"""{_MODIFIERS}(?:
        (?:class|struct|interface|enum|trait|object|record|union|protocol|extension|actor|contract|module|mod
           |namespace|defmodule|message|service)(?:\ (?:class|struct|[A-Z]+_[A-Z_]+(?=\ \w)))?\ +
        | impl{_GENERICS}\ +(?:.*\ for\ +)?
        | type\ +(?=\w+\S*\ +(?:struct|interface|=\ *\{{))
    )(?P<name>[^\W\d][\w.]*+(?:::\w+)*+)(?!\ *[*&]|\ +\w+\ *[=(\[,)]).*(?<![;,])$""",
    re.VERBOSE,
)
_FUNCTIONS = (
    re.compile(r"func +\((?:\w+ +)?\*?(?P<owner>\w+)[^)]*\) *(?P<name>\w+)"),
    re.compile(
        rf"{_MODIFIERS}(?:def|defp|defmacro|fn|fun|func|function\*?|sub|proc) +{_GENERICS} *"
        r"(?P<name>[^\W\d][\w$?!-]*(?:[.:]+\w+)*)(?!.*\);$)"
    ),
    re.compile(
        rf"{_MODIFIERS}(?P<name>[\w$.]+) *(?::[^=]*)?(?:=|:|<-) *(?:async +)?"
        r"(?:function\b|(?:\(.*\)(?::[^=]*)?|\w+) *=> *[{(]?$)"
    ),
)
# A constant that takes several lines, such as a table of defaults.
_TABLE = re.compile(rf"{_MODIFIERS}(?P<name>[^\W\d]\w*) *(?::[^=]*)?= *[{{\[]$")
# As in C and Java, where a type stands in place of a keyword.
_SIGNATURE = re.compile(rf"(?P<type>[\w\s*&<>\[\],.:?@]*?)(?P<name>(?:\w+::)*~?[\w$]++){_GENERICS} *\(")
_OPENS_BODY = re.compile(r"[^;={}]*\{")
_LONE_BRACE = re.compile(r"\s*\{")
_STATEMENT = re.compile(
    r"(?:if|else|elif|elseif|for|foreach|while|until|do|switch|case|when|match|catch|try|return|throw|new"
    r"|with|using|lock|synchronized(?= *\()|await|yield|go|defer|func|function|import|from|guard)\b"
)
_GOES_ON = re.compile(r"[{})\]#]|(?:end|where|rescue|ensure|public:|private:|protected:)(?!\w)|\w+:$")
# A decorator, an attribute, or a C function's type on a line of its own.
_ABOVE_A_DEFINITION = re.compile(r"@[\w.]+(?:\(.*)?|#?\[.*\]|template ?<.*>|static [\w *]+")
_COMMENT_STARTS = ("#", "//", "/*", "*", "--")
_LONGEST_LINE = 300
_LONGEST_SIGNATURE = 2000


class _Line(NamedTuple):
    start: int
    """Where the comments and decorators right above it start."""
    end: int
    indent: int
    code: str
    """Without comments and the insides of strings."""


class _Definition(NamedTuple):
    name: str
    indent: int
    is_type: bool


def is_code(path: str) -> bool:
    return path.lower().endswith(ENDINGS)


def read_code(text: str, name: str, ending: str) -> Text:
    found = Text(name, text, line=1, rows=[(0, len(text))])
    if ending in _COMMENTS:
        found.headings = list(_headings(text, _masked(text, _COMMENTS[ending])))
    return found


def _masked(text: str, comments: str) -> str:
    """Of the same length, with spaces for comments and strings."""
    pattern = re.compile(f"{comments}|{_STRINGS}", re.VERBOSE)
    return pattern.sub(lambda found: "\n".join(" " * len(line) for line in found[0].split("\n")), text)


def _lines(text: str, masked: str) -> Iterator[_Line]:
    offset, unclosed = 0, 0
    lead: int | None = None
    for typed, line in zip(text.split("\n"), masked.split("\n"), strict=True):
        code, end = line.strip(), offset + len(typed)
        if code and (unclosed > 0 or _ABOVE_A_DEFINITION.fullmatch(code)):
            unclosed += code.count("(") - code.count(")")
            lead = offset if lead is None else lead
        elif not code and typed.lstrip().startswith(_COMMENT_STARTS):
            lead = offset if lead is None else lead
        else:
            if code:
                yield _Line(offset if lead is None else lead, end, len(typed) - len(typed.lstrip()), code)
            lead, unclosed = None, 0
        offset = end + 1


def _headings(text: str, masked: str) -> Iterator[Heading]:
    """A heading without a name marks where code goes on after a definition."""
    around: list[_Definition] = []
    for line in _lines(text, masked):
        depth = len(around)
        while around and line.indent <= around[-1].indent and not _GOES_ON.match(line.code):
            around.pop()
        in_function = around and not around[-1].is_type
        found = None if in_function or len(line.code) > _LONGEST_LINE else _definition(line, masked)
        if found:
            # A class with nothing of its own before its first method stays with that method.
            brace = _LONE_BRACE.match(masked, line.end)
            head_end = brace.end() if brace else line.end
            yield Heading(line.start, head_end if found.is_type else line.start, len(around), found.name)
            around.append(found)
        elif len(around) < depth:
            yield Heading(line.start, line.start, len(around), "")


def _definition(line: _Line, masked: str) -> _Definition | None:
    for pattern in (*_FUNCTIONS, _TYPE):
        found = pattern.match(line.code)
        if found and not _is_statement(line.code):
            name = ".".join(filter(None, [found.groupdict().get("owner"), found["name"]]))
            return _Definition(name, line.indent, is_type=pattern is _TYPE)
    if not line.indent and (found := _TABLE.match(line.code)):
        return _Definition(found["name"], 0, is_type=False)
    found = _SIGNATURE.match(line.code)
    if found and not _STATEMENT.match(line.code) and not found["type"].endswith((".", "@")):
        opening = masked.rindex(line.code, 0, line.end) + found.end()
        if _has_body(masked[opening : opening + _LONGEST_SIGNATURE]):
            return _Definition(found["name"], line.indent, is_type=False)
    return None


def _is_statement(code: str) -> bool:
    return bool(_STATEMENT.match(code)) and not code.startswith("func")


def _has_body(rest: str) -> bool:
    """Whether a brace follows the arguments that `rest` starts with. In a call, none does."""
    depth = 1
    for place, character in enumerate(rest):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            same_line, _, later = rest[place + 1 :].partition("\n")
            goes_on = later.lstrip().startswith(("{", ":", "throws ", "where "))
            return bool(_OPENS_BODY.match(same_line + later * goes_on)) and not same_line.startswith(
                (".", ",")
            )
    return False
