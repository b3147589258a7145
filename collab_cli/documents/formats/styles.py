"""What a web page's own CSS hides, strikes out or raises."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cssselect2
import tinycss2
from lxml import etree

Style = dict[str, str]

_PROPERTIES = (
    *("display", "visibility", "opacity", "font-size", "text-decoration", "vertical-align"),
    *("list-style", "color", "background"),
)
_LONG_FORMS = {
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
    "background-color": "background",
    "background-image": "background",
}
_WHITE = ("white", "#fff", "#ffffff", "rgb(255,255,255)")
_IN_ATTRIBUTE = (9, 0, 0)


def styles_of(root: etree._Element) -> dict[etree._Element, Style]:
    """Style sheets in other files, and rules for certain screens only, are not read."""
    matcher = _matcher(root)
    elements: Iterator[tuple[etree._Element, list[Any]]]
    if matcher is None:
        elements = ((element, []) for element in root.iterfind(".//*[@style]"))
    else:
        wrappers = cssselect2.ElementWrapper.from_html_root(root).iter_subtree()
        elements = ((wrapper.etree_element, matcher.match(wrapper)) for wrapper in wrappers)
    styles = {}
    for element, matches in elements:
        rules = [(specificity, found) for specificity, _, pseudo, found in matches if not pseudo]
        if element.get("style"):
            rules.append((_IN_ATTRIBUTE, list(_declarations(element.get("style")))))
        ranked = [(one, specificity) for specificity, found in rules for one in found]
        ranked.sort(key=lambda pair: (pair[0][0], pair[1]))
        if ranked:
            styles[element] = {name: value for (_, name, value), _ in ranked}
    return styles


def is_unseen(element: etree._Element, styles: dict[etree._Element, Style]) -> bool:
    """Some pages hide their whole body until a script has run, so that does not count."""
    style = styles.get(element)
    if not style or element.tag in ("html", "body"):
        return False
    if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    if "line-through" in style.get("text-decoration", ""):
        return True
    # These are also set on a box whose children undo them, or which fades in.
    vanishes = any(
        style.get(name, "1").rstrip("pxtemr%").strip(".0") == "" for name in ("opacity", "font-size")
    )
    return len(element) == 0 and (vanishes or _is_white_on_white(element, styles))


def _is_white_on_white(element: etree._Element, styles: dict[etree._Element, Style]) -> bool:
    """A class may have a background in another file, so it leaves the question open."""
    if styles[element].get("color") not in _WHITE:
        return False
    return all(
        styles.get(box, {}).get("background", "white") in _WHITE
        and not {"class", "id", "bgcolor", "background"} & set(box.keys())
        for box in (element, *element.iterancestors())
    )


def _matcher(root: etree._Element) -> cssselect2.Matcher | None:
    matcher, is_used = cssselect2.Matcher(), False
    sheets = (sheet for sheet in root.iter("style") if sheet.get("media", "all") in ("all", "screen"))
    for rule in (rule for sheet in sheets for rule in tinycss2.parse_stylesheet(sheet.text or "")):
        found = list(_declarations(rule.content)) if rule.type == "qualified-rule" else []
        with suppress(cssselect2.SelectorError):
            for selector in cssselect2.compile_selector_list(rule.prelude) if found else ():
                matcher.add_selector(selector, found)
                is_used = True
    return matcher if is_used else None


def _declarations(css: object) -> Iterator[tuple[bool, str, str]]:
    """Whether each is marked important, its name and its value."""
    for one in tinycss2.parse_blocks_contents(css):
        name = _LONG_FORMS.get(one.lower_name, one.lower_name) if one.type == "declaration" else ""
        if name in _PROPERTIES:
            yield one.important, name, "".join(tinycss2.serialize(one.value).lower().split())
