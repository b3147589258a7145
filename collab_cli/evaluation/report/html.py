"""A report as one page that needs no other file and no network."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from collab_cli.evaluation.report.document import Report
from collab_cli.evaluation.report.images import image
from collab_cli.evaluation.report.parts import Plot, Section
from collab_cli.evaluation.report.questions import listing
from collab_cli.evaluation.report.summary import Summary
from collab_cli.version import __version__


def as_html(report: Report) -> str:
    def questions(section: Section) -> object:
        if not isinstance(section.summary, Summary):
            return None
        return listing(section.run, section.summary, len(report.sections))

    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    template = environment.get_template("report.html")
    return template.render(report=report, questions=questions, address=_address, version=__version__)


def _address(plot: Plot) -> str:
    """As an image, an SVG can neither run script nor clash with another's ids."""
    return "data:image/svg+xml;base64," + b64encode(image(plot, "svg")).decode()
