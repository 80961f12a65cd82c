import json

import pytest


@pytest.fixture
def load(redrive, tmp_path):
    """Imports text or bytes. The result gains `counts`, `summary` and `refusals` by line."""

    def load(content, *options):
        path = tmp_path / "letters.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        result = redrive("import", path, "--json", *options)
        *refusals, result.summary = result.records
        result.refusals = {each["line"]: each["reason"] for each in refusals}
        result.counts = tuple(result.summary[n] for n in ("imported", "already_there", "refused"))
        return result

    return load


@pytest.fixture
def stored(client):
    return lambda **filter: list(client.dead_letters.export(**filter))


@pytest.fixture
def line():
    def line(payload="p", **fields):
        return json.dumps({"queue": "q", "payload": payload, "error": "boom", **fields}) + "\n"

    return line
