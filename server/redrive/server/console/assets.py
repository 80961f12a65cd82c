"""The stylesheet, the script and the icon."""

from hashlib import sha256
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response

_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_CONTENTS = {name: (files(__package__) / "static" / name).read_bytes() for name in _TYPES}
_VERSIONS = {name: sha256(content).hexdigest()[:12] for name, content in _CONTENTS.items()}


def address_of(name: str) -> str:
    return f"./static/{name}?v={_VERSIONS[name]}"


async def serve(request: Request) -> Response:
    if (name := request.path_params["name"]) not in _CONTENTS:
        return Response(status_code=404)
    # During an upgrade, another server's page may ask for another version.
    is_that_one = request.query_params.get("v") == _VERSIONS[name]
    caching = {"cache-control": "max-age=31536000, immutable"} if is_that_one else {}
    return Response(_CONTENTS[name], headers=caching, media_type=_TYPES[name])
