import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.client.transfer import json_records
from redrive.client.transfer.exact_json import compact
from redrive.client.transfer.json_records import JsonRecords
from redrive.client.transfer.problems import BadRecord, BrokenFile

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


def read(stream):
    for (line, _), value in JsonRecords("", stream):
        yield line, None if isinstance(value, BadRecord) else json.loads(compact(value))


@given(OBJECTS, st.sampled_from([None, 2]), st.integers(1, 9))
def test_an_array_loses_only_its_bad_records_wherever_a_read_ends(objects, indent, at_a_time):
    texts = [json.dumps(each, indent=indent) for each in objects]
    text = "[" + ",".join(f'{each},{{"bad": tru, "rest": {each}}}' for each in texts) + "]"
    records = list(read(Trickle(text, at_a_time)))
    assert [value for _, value in records] == [v for each in objects for v in (each, None)]
    assert records == list(read(io.StringIO(text)))


@given(OBJECTS, st.sampled_from([None, 2, "\t"]), st.integers(1, 9))
def test_objects_one_after_another_come_with_their_lines(objects, indent, at_a_time):
    texts = [json.dumps(each, indent=indent) + "\n" for each in objects]
    starts = ["".join(texts[:index]).count("\n") + 1 for index in range(len(texts))]
    records = list(read(Trickle("".join(texts), at_a_time)))
    assert records == list(zip(starts, objects, strict=True))


@pytest.mark.parametrize("damaged", ['{"a":', '{"a": "b', "[1", '{\n  "a": [\n}', "{\n  oops\n}"])
def test_a_damaged_record_does_not_swallow_the_next(damaged):
    records = read(io.StringIO(f'{{}}\n{damaged}\n{{"b": 1}}\n{{}}'))
    assert [value for _, value in records] == [{}, None, {"b": 1}, {}]


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        (",\n", "line 3: the array has no closing ]"),
        (',\n{"a": "b', "line 3: record 2 never ends"),
        (',\n{"a": "b},\n{}]', "line 3: record 2 .*Unterminated string"),
        (',\n{"a": 1,\n{}\n]', "line 3: record 2 .*Expecting property name"),
        ("\n{}]", "line 3: a comma or ] must follow record 1"),
        (",\n" + "[" * 20_000, "line 3: record 2 .*nested too deeply"),
    ],
    ids=range(6),
)
def test_an_array_that_loses_its_shape_is_read_no_further(rest, problem):
    records = read(io.StringIO("[\n{}" + rest))
    assert next(records) == (2, {})
    with pytest.raises(BrokenFile, match=problem):
        next(records)


@pytest.mark.parametrize("form", ['{"a": "%s"}\n{}', '[{"a": "%s"},\n{}]'])
def test_an_oversized_record_is_passed_over_without_being_held(form, monkeypatch, tmp_path):
    monkeypatch.setattr(json_records, "MAX_RECORD_CHARACTERS", 100_000)
    path = tmp_path / "huge.json"
    path.write_text(form % ("x" * 20_000_000))
    tracemalloc.start()
    with path.open() as stream:
        records = list(read(stream))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert records == [(1, None), (2, {})]
    assert peak < 3_000_000
