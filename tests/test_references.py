import re

import pytest

from prevalent.settings import Settings
from tests.references import DOCS, PAGES, current


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_page_is_current(page):
    assert (DOCS / page).read_text() == current(page), "Run: python -m tests.references"


def test_every_variable_that_the_docs_name_exists():
    named = {name for page in DOCS.glob("*.md") for name in re.findall(r"PREVALENT_(\w+)", page.read_text())}
    # The last two belong to the client.
    assert named == {name.upper() for name in (*Settings.model_fields, "url", "key")}
