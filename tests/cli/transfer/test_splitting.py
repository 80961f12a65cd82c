import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.client.transfer import splitting
from redrive.client.transfer.problems import BrokenFile
from redrive.client.transfer.splitting import split_records

TRICKY_TEXT = st.text('ab"\\[]{},\n é', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | TRICKY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY_TEXT, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.lists(st.dictionaries(TRICKY_TEXT, VALUES, max_size=3), max_size=4)


class Trickle(io.StringIO):
    def __init__(self, text, at_a_time):
        super().__init__(text)
        self.at_a_time = at_a_time

    def read(self, size):
        return super().read(self.at_a_time)


@given(st.lists(VALUES, max_size=4), st.sampled_from([None, 2]), st.integers(1, 9))
def test_an_array_splits_the_same_wherever_a_read_ends(values, indent, at_a_time):
    text = json.dumps(values, indent=indent)
    records = list(split_records(Trickle(text, at_a_time)))
    assert [json.loads(each.text) for each in records] == values
    assert records == list(split_records(io.StringIO(text)))


@given(OBJECTS, st.sampled_from([None, 2, "\t"]), st.integers(1, 9))
def test_objects_one_after_another_split_with_their_lines(objects, indent, at_a_time):
    texts = [json.dumps(each, indent=indent) + "\n" for each in objects]
    records = list(split_records(Trickle("".join(texts), at_a_time)))
    assert [json.loads(each.text) for each in records] == objects
    starts = ["".join(texts[:index]).count("\n") + 1 for index in range(len(texts))]
    assert [each.line for each in records] == starts


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        (",\n", "line 3: the array has no closing ]"),
        (',\n{"a": "b', "line 3: record 2 never ends"),
        (',\n{"a": "b},\n{}]', "line 3: record 2 has a string with no closing quote"),
        (',\n{"a": 1,\n{}\n]', "line 3: record 2 has brackets that do not match"),
        ("\n{}]", "line 3: a comma or ] must follow record 1"),
        (",\n" + "[" * 20_000, "line 3: record 2 is nested too deeply"),
    ],
    ids=range(6),
)
def test_an_array_that_loses_its_shape_is_read_no_further(rest, problem):
    records = split_records(io.StringIO("[\n{}" + rest))
    assert next(records) == (2, 1, "{}")
    with pytest.raises(BrokenFile, match=problem):
        next(records)


@pytest.mark.parametrize("form", ['{"a": "%s"}\n{}', '[{"a": "%s"},\n{}]'])
def test_an_oversized_record_is_passed_over_without_being_held(form, monkeypatch, tmp_path):
    monkeypatch.setattr(splitting, "MAX_RECORD_CHARACTERS", 100_000)
    path = tmp_path / "huge.json"
    path.write_text(form % ("x" * 20_000_000))
    tracemalloc.start()
    with path.open() as stream:
        records = [(each.line, each.text) for each in split_records(stream)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert records == [(1, None), (2, "{}")]
    assert peak < 3_000_000
