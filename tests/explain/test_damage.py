"""Whatever happens to a paste on its way, the answer stays the same."""

from functools import partial

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.explain.damages import (
    DRESSINGS,
    ENCODINGS,
    ESCAPES,
    MARGINS,
    WRAPS,
    flatten,
    indent,
    relay,
    tab_indents,
    word_wrap,
)
from tests.field.corpus import CASES, blocking_causes, explain

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.file)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=8, phases=[Phase.generate])

widths = st.integers(40, 200)
layouts = st.just(flatten) | st.builds(partial, st.sampled_from(WRAPS), width=widths)
dressings = st.sets(st.sampled_from(DRESSINGS)).map(lambda chosen: sorted(chosen, key=DRESSINGS.index))


def answer(case, data):
    report = explain(data)
    causes = blocking_causes(report)
    return report.exit_status, causes[:1], set(causes) & set(case.not_blocking)


def assert_same_answer(case, *damages, encoding="utf-8"):
    text = case.text
    for damage in damages:
        text = damage(text)
    assert answer(case, text.encode(encoding)) == answer(case, case.data), text


@pytest.mark.parametrize("damage", [flatten, indent, tab_indents, *DRESSINGS, *ESCAPES])
@every_case
def test_one_damage(case, damage):
    assert_same_answer(case, damage)


@every_case
@settings(seeded, max_examples=4)
@given(margin=st.sampled_from(list(MARGINS)), dressings=dressings)
def test_a_ci_log(case, margin, dressings):
    assert_same_answer(case, partial(relay, margin=margin), *dressings)


@every_case
def test_any_encoding(case):
    for encoding in ENCODINGS:
        assert_same_answer(case, encoding=encoding)


def test_a_label_that_fills_its_line_is_not_joined_to_the_next():
    (case,) = [each for each in CASES if each.file == "join-affinity-and-node-labels.txt"]
    assert_same_answer(case, partial(word_wrap, width=47))


@every_case
@seeded
@given(wrap=st.sampled_from(WRAPS), width=widths)
def test_wrapping_at_any_width(case, wrap, width):
    assert_same_answer(case, partial(wrap, width=width))


@every_case
@seeded
@given(layout=layouts, dressings=dressings, encoding=st.sampled_from(ENCODINGS))
def test_damages_combined(case, layout, dressings, encoding):
    assert_same_answer(case, layout, *dressings, encoding=encoding)
