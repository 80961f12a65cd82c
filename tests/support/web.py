"""A server's HTTP port: as curl sees its API, and as a browser with no script sees its console."""

import json
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin

import urllib3

from tests.support.api import METHODS


def request(method, url, headers=None, **options):
    """urllib3 would give up after 3 s, and reuse a connection that the server is just closing."""
    headers = {"connection": "close"} | (headers or {})
    return urllib3.request(method, url, headers=headers, retries=False, timeout=60, **options)


def post(server, method, body=b"", token=None, headers=None, **options):
    """`body` is JSON's value, or the bytes to send."""
    service = METHODS[method].containing_service.full_name
    headers = {"authorization": f"Bearer {token or server.token}"} | (headers or {})
    return request(
        "POST",
        f"http://{server.settings.http_listen}/api/{service}/{method}",
        body=json.dumps(body) if isinstance(body, dict) else body,
        headers=headers,
        **options,
    )


class Page(HTMLParser):
    def __init__(self, url, response):
        super().__init__()
        self.url, self.status, self.headers = url, response.status, response.headers
        self.data = response.data
        self.html = response.data.decode(errors="replace")
        self.links, self.forms, self._words, self._link = {}, [], [], None
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "a":
            self._link = (len(self._words), urljoin(self.url, attributes["href"]))
        elif tag == "form":
            self.forms.append({})
        elif tag == "select":
            self._select = attributes["name"]
        elif tag == "option" and "selected" in attributes:
            self.forms[-1][self._select] = attributes["value"]
        elif tag == "input" and attributes.get("type") != "checkbox":
            self.forms[-1][attributes["name"]] = attributes.get("value", "")

    def handle_endtag(self, tag):
        if tag == "a":
            self.links.setdefault("".join(self._words[self._link[0] :]), self._link[1])

    def handle_data(self, data):
        self._words.append(data)

    @property
    def confirmation(self):
        [form] = [each for each in self.forms if "once" in each]
        return form


class Visitor:
    def __init__(self, base):
        self.base, self.cookie = base, ""

    def get(self, address, headers=None):
        return self._send("GET", address, None, headers or {})

    def post(self, address, form, headers=None):
        own = {"sec-fetch-site": "same-origin"} if headers is None else headers
        return self._send("POST", address, urlencode(form), own)

    def sign_in(self, token):
        assert self.post("sign-in", {"token": token, "then": "./queues"}).status == 200
        return self

    def confirm(self, page, **typed):
        return self.post(page.url, page.confirmation | {"reason": "a test"} | typed)

    def _send(self, method, address, body, headers):
        url = urljoin(self.base, address)
        headers = {"cookie": self.cookie, **headers}
        response = request(method, url, headers, body=body)
        if cookie := response.headers.get("set-cookie"):
            self.cookie, self.cookie_as_set = cookie.partition(";")[0], cookie
        if response.status == 303:
            return self.get(urljoin(url, response.headers["location"]))
        return Page(url, response)
