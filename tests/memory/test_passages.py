import json

import pytest
import yaml

from holdfast.memory.passages import MAX_CHARS, cut

API = {
    "openapi": "3.1.0",
    "paths": {"/pets": {"get": {"summary": "List pets 🐈"}, "post": {"summary": "Adopt one"}}},
    "components": {"schemas": {"Pet": {"required": ["name"]}}},
}


def places(path, text):
    return [(piece.heading, piece.start, piece.end) for piece in cut(path, text)]


def test_markdown_is_cut_at_headings_outside_code():
    text = "# Guide\nHi.\n\nSetup\n-----\n```sh\n# a comment\n```\n\n## Use\nGo.\n"
    assert places("a.md", text) == [("Guide", 1, 2), ("Guide > Setup", 4, 8), ("Guide > Use", 10, 11)]


def test_html_gives_its_visible_text_and_the_lines_of_its_source():
    text = "<script>hidden()</script>\n<h1>Caf&eacute;</h1>\n<h2>Tea <b>time</b></h2>\n<p>At <i>five</i>.</p>"
    assert places("a.html", text) == [("Café", 2, 2), ("Café > Tea time", 3, 4)]
    assert cut("a.html", text)[1].text == "Tea time\nAt five."


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.yaml", yaml.dump(API)), ("a.json", json.dumps(API)), ("a.json", json.dumps(API, indent="\t"))],
)
def test_openapi_is_cut_by_operation(path, text):
    found = {piece.heading: piece for piece in cut(path, text)}
    assert found.keys() == {"openapi", "GET /pets", "POST /pets", "schemas Pet"}
    assert "Adopt one" in found["POST /pets"].text
    assert "Adopt one" in text.split("\n")[found["POST /pets"].end - 1]


def test_source_is_cut_by_symbol():
    text = "import os\n\n# Why.\ndef one():\n    pass\n\nclass A:\n    def two(self):\n        pass\n"
    assert places("a.py", text) == [("", 1, 1), ("one", 3, 5), ("A", 7, 7), ("A.two", 8, 9)]


def test_a_long_line_is_cut_and_nothing_is_lost():
    text = "word " * 1000 + "x" * 3000
    pieces = cut("a.txt", text)
    assert max(len(piece.text) for piece in pieces) <= MAX_CHARS
    assert "".join("".join(piece.text for piece in pieces).split()) == text.replace(" ", "")
