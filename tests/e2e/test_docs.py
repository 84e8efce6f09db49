"""Every example in the docs prints the output that the docs show.

After a change to the output, `python scripts/update_doc_examples.py` rewrites the examples.
"""

import doctest
import re

import pytest
from helpers import ROOT
from update_doc_examples import PAGES, render_page

from bayescli.options.specs import OPTIONS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page):
    text = page.read_text("utf-8")
    assert render_page(page) == text
    for transcript in re.findall(r"```pycon\n(.*?)```", text, re.DOTALL):
        examples = doctest.DocTestParser().get_doctest(transcript, {}, page.name, None, 0)
        assert not doctest.DocTestRunner().run(examples).failed
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()


def test_manual_names_every_option():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [key for key in OPTIONS if not re.search(rf"(--|`){key}\b", manual)] == []


def test_ci_runs_the_readme_test_command():
    [command] = re.findall(r"python3 .*pytest.*", (ROOT / "README.md").read_text("utf-8"))
    assert command in (ROOT / ".ci/run").read_text()
