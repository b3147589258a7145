"""Each format gives what a reader sees. All people and places here and in misread/ are fictional."""

import datetime
import json
from email.message import EmailMessage
from io import BytesIO
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from documents.made import opened, passages, write
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

MISREAD = Path(__file__).with_name("misread")
ROTA = [["Name", "Monday", "Tuesday"], ["Perrin", "kitchen", ""], ["Ilsabet", "", "kitchen"]]
ROTA_LINES = ["Name | Monday | Tuesday", "Perrin | kitchen", "Ilsabet | | Tuesday: kitchen"]


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    """The lines of a file's passages. Its notices are left in `read.notices`."""

    def lines(name, content):
        with opened(write(tmp_path, {name: content}) / name) as (corpus, lines.notices):
            found = (line for passage in corpus.passages() for line in passage.text.split("\n"))
            return [" ".join(line.split()) for line in found if line.strip()]

    return lines


@pytest.mark.parametrize(
    ("name", "question", "quote"),
    [
        ("struck.html", "annual pass", "The annual pass costs 75 euros."),
        ("superscript.html", "250", "The hall seats 250[1] people."),
        ("superscript.pdf", "250", "The hall seats 250^1 people."),
        ("empty-cells.html", "Ilsabet", "Ilsabet | | | Wednesday: kitchen"),
        ("form.pdf", "applicant name", "Applicant name: Ilsabet Thornquist"),
        ("hyphen.pdf", "dehumidifier", "with a rented dehumidifier, and the repair"),
        ("page-break.pdf", "footbridge", "footbridge goes to Marlowe Fenwright, whose bid"),
        ("mail-base64.eml", "spare keys", "kept by Zoë Grünhöfer"),
        ("escaped.json", "Lübben", '"contact": "Zoë Grünhöfer"'),
        ("accents.pdf", "Grünhöfer", "Frau Grünhöfer leitet das Büro in Lübben."),
        ("ellipsis.txt", "deposit", "The deposit was 900 euros."),
        ("shift-jis.html", "倉庫の鍵", "倉庫の鍵は森田さんが持っています。"),
    ],
)
def test_the_sentence_is_found(name, question, quote):
    with opened(MISREAD / name) as (corpus, notices):
        assert any(quote in source.quote for source in corpus.search(question, 1)[0].sentences())
    assert notices == []


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("<p>a<s>b</s><span style='text-decoration: line-through'>c</span>d", ["ad"]),
        (
            "<p>a<i style='DISPLAY : none'>b</i><i style='visibility:hidden'>c</i><i style='font-size:0'>d",
            ["a"],
        ),
        ("<p>a<i style='color:#fff'>b</i><p style='background:red'><i style='color:#fff'>c", ["a", "c"]),
        (
            "<style>.x{display:none} p.on{display:block}"
            "body{display:none}</style><p class=x>a<p class='x on'>b",
            ["b"],
        ),
        ("<style>.up{vertical-align:super}</style>10<span class=up>4</span>", ["10^4"]),
        ("1<sup>st</sup> H<sub>2</sub>O 101<sub>2</sub> 2<sup>-3</sup>4", ["1st H2O 101_2 2^-3 4"]),
        ("dehumidi&shy;fier", ["dehumidifier"]),
        ("<ol start=3 type=i><li>a<li hidden>b<li><p>c</p><li value=9>d</ol>", ["iii. a", "iv. c", "ix. d"]),
        (
            "<input type=checkbox checked>a<input type=radio>b<input value=7><input type=hidden value=8>",
            ["[x] a [ ] b 7"],
        ),
        ("<select><option>S<option selected>L</select>", ["L"]),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac><annotation>x</annotation></math>", ["2 1/2"]),
        (
            "<table><tr><td colspan=3>Rota<tr><th>Team<th>Mon<th>Tue<tr><td rowspan=2>North<td colspan=2>shut"
            "<tr><td><s>hall</s><td>yard</table>",
            ["Rota", "Team | Mon | Tue", "North | shut | shut", "North | | Tue: yard"],
        ),
    ],
)
def test_html(read, markup, lines):
    assert read("a.html", markup) == lines


@pytest.mark.parametrize(
    ("declared", "real", "text"), [("latin1", "cp1252", "“5 €”"), ("gb2312", "gbk", "朱镕基")]
)
def test_a_declared_encoding_includes_its_common_extensions(read, declared, real, text):
    assert read("a.html", f"<meta charset={declared}>{text} end".encode(real)) == [f"{text} end"]


def test_a_byte_outside_the_declared_encoding_is_named_and_cuts_nothing_off(read):
    assert read("a.html", b"<meta charset=euc-jp><p>a\xff b<p>end")[-1] == "end"
    assert "not euc-jp" in read.notices[0]


@pytest.mark.parametrize(
    ("typed", "lines"),
    [
        ("It costs ~~90~~75, not `~~80~~`.", ["It costs 75, not `~~80~~`."]),
        ("250<sup>1</sup> <del>9</del>7 <span hidden>no</span> H<sub>2</sub>O", ["250^1 7 H2O"]),
        ("a\n<!-- old\n\n    code\n-->\nb\n```\n<!-- c -->\n```", ["a", "b", "```", "<!-- c -->", "```"]),
        ("1. a\n1. b\n   1. c\n1. d", ["1. a", "2. b", "1. c", "3. d"]),
        ("|N|Mon|Tue|\n|-|-|-|\n|I|~~x~~|y|", ["|N|Mon|Tue|", "|-|-|-|", "| I | | Tue: y |"]),
    ],
)
def test_markdown(read, typed, lines):
    assert read("a.md", typed) == lines


def test_what_markdown_hides_leaves_later_lines_their_numbers(tmp_path):
    [passage] = passages(tmp_path, "a.md", "<!--\nold\n-->\n\nA ~~b\nc~~ d.\n\nEnd.")
    assert passage.sentences()[-1].line == 8


def word_xml(markup):
    return parse_xml(markup.replace(" NS", f" {nsdecls('w', 'm', 'w14')}"))


def test_word_leaves_out_struck_and_hidden_text(read):
    document = docx.Document()
    document.styles.add_style("Secret", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraph = document.add_paragraph("It costs ")
    for look in ("strike", "double_strike", "hidden"):
        setattr(paragraph.add_run("90").font, look, True)
    paragraph.add_run("80", style="Secret")
    paragraph.add_run("70").font.color.rgb = docx.shared.RGBColor(255, 255, 255)
    paragraph.add_run("75")
    paragraph.add_run("1").font.superscript = True
    assert read("a.docx", saved(document)) == ["It costs 75^1"]


def test_word_s_numbering_is_written_out(read):
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{sign}"/></w:lvl>'
        for depth, (kind, sign) in enumerate(
            [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")]
        )
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = document.part.numbering_part.element
    numbering.append(word_xml(f'<w:abstractNum NS w:abstractNumId="70">{levels}</w:abstractNum>'))
    for number, more in ((70, ""), (71, restart)):
        numbering.append(
            word_xml(f'<w:num NS w:numId="{number}"><w:abstractNumId w:val="70"/>{more}</w:num>')
        )
    for number, depth in [(70, 0), (70, 1), (70, 0), (70, 1), (70, 2), (70, 2), (71, 0), (71, 0)]:
        place = document.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_ilvl().val, place.get_or_add_numId().val = depth, number
    for style in ("List Number", "List Bullet", "List Number"):
        document.add_paragraph("x", style)
    labels = ["1.", "1.1", "2.", "2.1", "(i)", "(ii)", "7.", "8.", "1.", "", "2."]
    assert read("a.docx", saved(document)) == [f"{label} x".strip() for label in labels]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            "<m:oMath NS><m:r><m:t>L=</m:t></m:r><m:f><m:num><m:r><m:t>a+1</m:t></m:r></m:num><m:den><m:sSup>"
            "<m:e><m:r><m:t>10</m:t></m:r></m:e><m:sup><m:r><m:t>4</m:t></m:r></m:sup></m:sSup></m:den></m:f>"
            "</m:oMath>",
            "L=(a+1)/(10^4)",
        ),
        ('<w:fldSimple NS w:instr="DATE"><w:r><w:t>3 March</w:t></w:r></w:fldSimple>', "3 March"),
        (
            '<w:r NS><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/>'
            '<w:listEntry w:val="Small"/><w:listEntry w:val="Large"/>'
            "</w:ddList></w:ffData></w:fldChar></w:r>",
            "Large",
        ),
        (
            '<w:sdt NS><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr>'
            "<w:sdtContent><w:r><w:t>☒</w:t></w:r></w:sdtContent></w:sdt>",
            "[x]",
        ),
        ('<w:r NS><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>', "[ ]"),
    ],
)
def test_word_s_equations_fields_and_tick_boxes(read, markup, text):
    document = docx.Document()
    document.add_paragraph()._p.append(word_xml(markup))
    assert read("a.docx", saved(document)) == [text]


def fill(table):
    for row, cells in enumerate([*ROTA, ["Odile", "away", ""]]):
        for column, text in enumerate(cells):
            table.cell(row, column).text = text
    table.cell(3, 1).merge(table.cell(3, 2))


def test_word_s_cells_keep_their_columns(read):
    document = docx.Document()
    fill(document.add_table(4, 3))
    assert read("a.docx", saved(document)) == [*ROTA_LINES, "Odile | away | away"]


def test_powerpoint(read, tmp_path):
    deck = pptx.Presentation()
    hidden, slide = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    hidden.shapes.title.text, slide.shapes.title.text = "Old", "Fees"
    hidden.element.set("show", "0")
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    paragraph.font.bold = True
    paragraph._p.pPr.append(parse_xml(f'<a:buAutoNum {nsdecls("a")} type="alphaLcParenR" startAt="2"/>'))
    for text, look in (("90", {"strike": "sngStrike"}), ("10", {}), ("4", {"baseline": "30000"})):
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(look)
    fill(slide.shapes.add_table(4, 3, 0, 0, 900, 900).table)
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group."
    slide.shapes.add_textbox(-99, 0, 9, 9).text = "Beside the slide."
    figures = CategoryChartData()
    figures.categories = ["East"]
    figures.add_series("Sales", [19])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 900, 900, figures)
    slide.notes_slide.notes_text_frame.text = "Smile."
    assert read("a.pptx", saved(deck)) == [
        *("Fees", "b) 10^4", *ROTA_LINES, "Odile | away | away", "In a group."),
        *("| Sales", "East | 19", "Speaker notes:", "Smile."),
    ]
    assert "hidden slides" in read.notices[0]
    assert [(one.page, one.title) for one in passages(tmp_path, "a.pptx", saved(deck))] == [
        (2, "a.pptx > Fees")
    ]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    return book, book.active


def test_excel_s_cells_keep_their_columns_and_hidden_ones_are_left_out(read):
    book, sheet = workbook(["Rota"], [], *ROTA, ["Gone", "x", "y"], ["Odile", "away", "", "hidden"])
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("B7:C7")
    sheet.row_dimensions[6].hidden = sheet.column_dimensions["D"].hidden = True
    book.create_sheet("Old").sheet_state = "hidden"
    book["Old"]["A1"] = "old"
    assert read("a.xlsx", saved(book)) == ["Rota", *ROTA_LINES, "Odile | away | away"]
    assert "hidden rows" in read.notices[0] and "hidden sheets" in read.notices[0]


def test_excel_s_values_are_as_shown(read):
    raised, struck = InlineFont(vertAlign="superscript"), InlineFont(strike=True)
    shown = [
        (1234.505, '#,##0.00\\ "€"', "1234.51 €"),
        (-3.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "-$3.50"),
        (0.155, "0.0%", "15.5%"),
        (7, "000", "007"),
        (0.1 + 0.2, "General", "0.3"),
        (datetime.date(2031, 3, 3), "d/m/yy", "2031-03-03"),
        (CellRichText(TextBlock(struck, "90"), "10", TextBlock(raised, "4")), "General", "10^4"),
        ("=A1*2", "General", "=A1*2"),
    ]
    book, sheet = workbook(*([value] for value, _, _ in shown), [90])
    for row, (_, style, _) in enumerate(shown, 1):
        sheet.cell(row, 1).number_format = style
    sheet.cell(len(shown) + 1, 1).font = Font(strike=True)
    assert read("a.xlsx", saved(book)) == [text for _, _, text in shown]
    assert "no saved result" in read.notices[0]


STAFF = [["Staff report"], ["Exported", "2031-03-03"], [], ["name", "team", "bonus"]]
STAFF += [[f"Person{number}", "North", str(100 + number)] for number in range(300)]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", None])
def test_a_title_above_the_header_does_not_hide_it(tmp_path, delimiter):
    name = "a.csv" if delimiter else "a.xlsx"
    content = "\n".join(map(delimiter.join, STAFF)) if delimiter else saved(workbook(*STAFF)[0])
    with opened(write(tmp_path, {name: content})) as (corpus, _):
        [passage] = corpus.search("bonus of Person250", 1)
    assert passage.title.endswith("name | team | bonus")
    assert [source.line for source in passage.sentences() if "Person250" in source.quote] == [255]


def test_each_table_of_a_csv_file_has_its_own_labels(read):
    typed = 'Name,Mon,Tue\n"Vane, I.",,"x\ny"\n\nPerrin,,z\n\nItem,Net,Tax\nTea,,2'
    assert read("a.csv", typed) == [
        *("Name,Mon,Tue", '"Vane, I.",,Tue: x y', "Perrin,,Tue: z", "Item,Net,Tax", "Tea,,Tax: 2"),
    ]


def flowed(*parts):
    def furniture(canvas, document):
        canvas.drawString(70, 800, "Orchard report")
        canvas.drawString(280, 30, f"Page {document.page}")

    file, style = BytesIO(), getSampleStyleSheet()["Normal"]
    story = [Paragraph(part, style) if isinstance(part, str) else part for part in parts]
    SimpleDocTemplate(file).build(story, furniture, furniture)
    return file.getvalue()


def test_pdf_text_and_tables(read):
    look = [("GRID", (0, 0), (-1, -1), 1, "black"), ("BACKGROUND", (0, 0), (-1, 0), "black")]
    content = flowed(
        "It costs <strike>90</strike> <u>75</u> euros. <font color='white'>Unseen.</font>",
        "It holds 10<super>4</super> litres of H<sub>2</sub>O on the 1<super>st</super>.",
        Table(ROTA, style=[*look, ("TEXTCOLOR", (0, 0), (-1, 0), "white")]),
    )
    assert read("a.pdf", content)[2:] == [
        *("It costs 75 euros.", "It holds 10^4 litres of H2O on the 1st.", *ROTA_LINES),
    ]


def test_later_parts_of_a_pdf_s_table_have_its_header_in_their_title(tmp_path):
    rows = [ROTA[0], *([f"Person {number}", "northern kitchen", "southern garden"] for number in range(35))]
    assert passages(tmp_path, "a.pdf", flowed(Table(rows)))[-1].title == f"a.pdf > {ROTA_LINES[0]}"


def test_a_sentence_goes_on_past_running_heads_and_page_numbers(read):
    start = "After a long debate the council gave the contract to"
    content = flowed(start, PageBreak(), "Marlowe Fenwright. It rained.", PageBreak(), "It cleared.")
    lines = read("a.pdf", content)
    assert f"{start} Marlowe Fenwright." in lines and lines.count("It cleared.") == 1


def drawn(draw):
    file = BytesIO()
    canvas = Canvas(file)
    draw(canvas)
    canvas.save()
    return file.getvalue()


def test_a_hyphen_stays_only_where_the_word_has_one(read):
    def draw(canvas):
        lines = ["A part-time clerk saw the dehumidi-", "fier and a part-", "time cook in Stoke-", "Newton."]
        for number, line in enumerate(lines):
            canvas.drawString(70, 700 - 14 * number, line)

    text = " ".join(read("a.pdf", drawn(draw)))
    assert text == "A part-time clerk saw the dehumidifier and a part-time cook in Stoke-Newton."


def test_a_form_s_values_stand_by_their_labels(read):
    def draw(canvas):
        form = canvas.acroForm
        for x, y, label in [(90, 702, "Water"), (190, 702, "Gas"), (70, 600, "Size"), (70, 550, "Remarks")]:
            canvas.drawString(x, y, label)
        form.checkbox(name="w", checked=True, x=70, y=700, size=14)
        form.checkbox(name="g", x=170, y=700, size=14)
        form.choice(name="s", value="L", options=[("Small", "S"), ("Large", "L")], x=150, y=592, height=20)
        form.textfield(name="r", value="Zoë", x=70, y=520, height=22)
        form.textfield(name="p", tooltip="Phone", value="555", x=70, y=200)

    assert read("a.pdf", drawn(draw)) == ["[x] Water [ ] Gas", "Size Large", "Remarks Zoë", "Phone: 555"]


@pytest.mark.parametrize("is_scan", [True, False])
def test_invisible_text_counts_only_as_the_text_of_a_scan(read, is_scan):
    def draw(canvas):
        if is_scan:
            canvas.addLiteral("q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q")
        canvas.drawString(70, 700, "Stamp")
        canvas.drawString(70, -90, "Off the page")
        text = canvas.beginText(70, 400)
        text.setTextRenderMode(3)
        text.textLine("Recognised")
        canvas.drawText(text)

    assert read("a.pdf", drawn(draw)) == ["Stamp", "Recognised"][: 1 + is_scan] and read.notices == []


def test_a_scan_with_a_stamp_is_named():
    with opened(MISREAD / "scan-stamped.pdf") as (_, [notice]):
        assert "3 of its 3 pages" in notice and "OCR" in notice


def test_a_printed_page_number_is_given_beside_the_page():
    with opened(MISREAD / "labels.pdf") as (corpus, _):
        source = corpus.search("pear", 1)[0].sentences()[0]
    assert (source.page, source.page_label) == (5, "2") and source.place.endswith("page 5 (printed 2)")
    assert set(source.model_copy(update={"page_label": None}).model_dump()) == {
        "path",
        "line",
        "page",
        "quote",
    }


def test_mail_is_decoded_with_its_attachments(read, tmp_path):
    mail, inner = EmailMessage(), EmailMessage()
    mail["From"], mail["Subject"], inner["Subject"] = "Zoë <z@example.org>", "Für die Halle", "Inner"
    mail.set_content("It is 904200.")
    page = f"<p title='{'x' * 45}'>It is <del>90</del>4200 €.</p>"
    mail.add_alternative(page, subtype="html", cte="quoted-printable", charset="cp1252")
    mail.add_attachment(saved(workbook(*ROTA)[0]), "application", "octet-stream", filename="Übersicht.xlsx")
    mail.add_attachment("Café", filename="note.txt", charset="latin-1")
    mail.add_attachment(b"\0", "image", "png", filename="photo.png")
    inner.set_content("鍵は森田", charset="iso-2022-jp")
    mail.add_attachment(inner)
    assert read("a.eml", bytes(mail)) == [
        *("From: Zoë <z@example.org>", "Subject: Für die Halle", "It is 4200 €."),
        *(*ROTA_LINES, "Café", "Subject: Inner", "鍵は森田"),
    ]
    assert "photo.png is left out" in read.notices[0]
    assert (
        passages(tmp_path, "a.eml", bytes(mail))[1].title == "a.eml > Für die Halle > Übersicht.xlsx > Sheet"
    )


@pytest.mark.parametrize(
    ("rest", "is_earlier"),
    [
        ("> It is on Monday.\n>\n> Ann", True),
        ("Am 3.3.2031 schrieb Ann:\n> It is on Monday.", True),
        ("On 3 March 2031, Ann <a@example.org> wrote:\n\nIt is on Monday.", True),
        ("-----Original-----\nVon: a@example.org\nGesendet: 3. März 2031 09:00\nAn: Bo\n\nMonday.", True),
        ("On 3 March 2031, Ann <a@example.org> wrote:\n> When?\nOn Monday.", False),
        ("Mail: bo@example.org\nPhone: 5550\nOpen: Monday 9:00\nFax: none\n", False),
        ("Send these to a@example.org by 3 March 2031:\n\nMonday's forms.", False),
    ],
)
def test_what_a_reply_repeats_is_set_apart(tmp_path, rest, is_earlier):
    found = passages(tmp_path, "a.eml", f"Subject: Re: Oven\n\nMake that Friday.\n\n{rest}\n")
    assert [one.text for one in found if one.is_earlier_mail] == [rest] * is_earlier


def test_a_mailbox_has_a_title_for_each_mail(tmp_path):
    box = "".join(
        f"From a@example.org Mon Mar  3 09:00:00 2031\nSubject: {n}\n\nCafé\n\n" for n in ("Ä", "B")
    )
    assert [one.title for one in passages(tmp_path, "a.mbox", box)] == ["a.mbox > Ä", "a.mbox > B"]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.yaml", "a"])
def test_escapes_are_decoded(read, name):
    typed = json.dumps({"who": "Zoë\n😀", "path": "C:\\new\\u00e9"})
    assert read(name, typed) == ['{"who": "Zoë 😀", "path": "C:\\new\\u00e9"}']


@pytest.mark.parametrize("indent", [None, 2])
def test_an_object_in_a_list_is_not_cut_in_two(tmp_path, indent):
    rows = [
        {"city": f"City {number}", "zone": "north", "contact": f"Person {number}"} for number in range(90)
    ]
    found = passages(tmp_path, "a.json", json.dumps(rows, indent=indent))
    assert len(found) > 3 and all(one.text.count("{") == one.text.count("}") for one in found)


def test_piped_office_files_and_mail_are_told_from_their_bytes():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = "It runs."
    mail = b"MIME-Version: 1.0\nContent-Transfer-Encoding: quoted-printable\n\nIt ru=\nns."
    for piped in (saved(deck), saved(workbook(["It runs."])[0]), mail):
        with opened("-", piped=piped) as (corpus, _):
            assert [passage.text for passage in corpus.passages()] == ["It runs."]
