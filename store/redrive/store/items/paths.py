"""Blanks the parts of a path or a URL that name a record or a file."""

import re

from redrive.store.items.proper_names import NAME, has_known_word
from redrive.store.items.text_rules import Rule

# Code and settings are few and named by the program, so their names tell causes apart.
PROGRAM_FILE = (
    r"(?:py|[cm]?js|ts|php|rb|java|class|jar|go|rs|cs|so|dll|exe|sh|sock"
    r"|ya?ml|toml|ini|conf|cfg|properties|env|pem|crt|key)\b"
)
_IS_PROGRAM_FILE = re.compile(rf"\.{PROGRAM_FILE}")
_FILE_NAME = re.compile(r".+(?=\.(?!com|net|org|io|local|internal)(?:[a-z]\w{0,7}|[A-Z]{3,4})$)")
# In a URL or with no folder, only these: users.list and Calls.json are routes. 0 is any digit.
_EXTENSIONS = (
    ".csv|.tsv|.txt|.jsonl|.parquet|.avro|.pdf|.xls|.xlsx|.docx|.pptx|.eml|.zip|.gz"
    "|.png|.jpg|.jpeg|.gif|.webp|.svg|.tiff|.heic|.mp0|.mov|.wav"
)
_DOCUMENT = rf"\.(?:{_EXTENSIONS.replace('.', '')})\b"
_DOCUMENT_NAME = re.compile(rf".+(?={_DOCUMENT}$)")
_STORAGE = re.compile(r"/(?:objects|blobs|files|uploads|downloads|attachments)/")
# Between capitalised words that the path goes on after: in/Ida Berg.pdf.
_SPACE_IN_A_NAME = r""" (?=[A-ZÀ-Þ][a-zß-ÿ'][\w'-]*+(?:[/"]|(?<=')|\.[a-z]{2,5}\b))"""
_COLLECTION = re.compile(
    r"(?i)(?!node_modules|.*-packages|secrets|services|settings|configs|actions|methods|commands)"
    r"[a-z_-]{2,}[^isu\W]s"
    r"|u|user|account|customer|tenant|org|profile|people|home|order|product"
    r"|addresses|skus|_doc|company|contact|avatar|team|project|invoice|item|sku|city|tag|article"
    r"|wiki|page|post|category|channel|member|by[_-][a-z]+|near|by|for"
)
_WORK_FOLDER = re.compile("work|scratch|inbox|outbox|out")
# Their members have two names: repos/ada/shop.
_OWNED = ("repos", "repositories")
# What follows a collection and is no member of it.
_ROUTE = re.compile(
    r"v\d+|api|search|query|list|new|create|update|delete|batch|bulk|import|export|sync|send"
    r"|login|logout|token|verify|status|cancel|capture|refund|authori[sz]e|void|confirm|approve|submit"
    r"|add|remove|edit|upload|download|validate|check|lookup|count|register|reset|refresh|revoke"
    r"|reject|retry|resend|start|stop|close|preview|(?:un)?subscribe|charge|track|me|latest|current"
    r"|(?:hour|dai|week|month|quarter|year)ly|health|info|history|stats|profile|password|settings"
    r"|(?:order|invoice|payment|charge|refund|payout|user|event|item|message|webhook)s"
    r"|_[a-z]+|by[_-][a-z]+|(?:get|set|list|create|update|delete|send)(?:[A-Z][a-z]{2,}|_[a-z]+)+"
)
# Folders that say what kind of file they hold, or how far it has come.
_KIND = re.compile(
    r"(?:in|out)(?:box|put|bound)?|(?:in|out)(?:com|go)ing|done|failed|raw|public|private|static"
    r"|media|data|te?mp|archive|v\d+|api|(?:file|object|blob|upload|download|attachment|import"
    r"|export|image|img|photo|avatar|thumb|thumbnail|video|asset|doc|document|scan|signature|label"
    r"|invoice|receipt|report|statement|contract|template|log|backup|order|ticket|manifest)s?"
)
# Escaped, or a slug with a number in it. A region is neither.
_DATA = re.compile(
    r"[~@]|.*%|(?![a-z]{2}-[a-z]+-\d$)(?:.*[a-z][_-]++(?:\d++|#)(?:[_-]|$)|(?:\d++|#)[_-][a-z])"
)
_NAME = re.compile(rf"{NAME}(?:[ +_]{NAME})*+")
_IN_WORDS = re.compile(r"(?:[a-z]{1,12}+[-.])++(?<=\.)")
_API_ROOT = re.compile(r"v[\d.]+|api|rest|odata|fhir|sobjects")
_BEFORE_A_ROUTE = ("url: ", "location: '", "GET ", "PUT ", "POST ", "PATCH ", "DELETE ", "HEAD ")


def _is_name(part: str, parent: str) -> bool:
    """Lima in near/Lima, but no part of a path that is all in capitalised words."""
    if not (parent.islower() and _NAME.fullmatch(part)) or _API_ROOT.fullmatch(parent):
        return False
    return not has_known_word(part)


def _is_kind(folder: str, place: int) -> bool:
    """The first folder may be an owner's even if it is a plural."""
    return bool(_KIND.fullmatch(folder) or (place > 2 and _COLLECTION.fullmatch(folder)))


def _is_member(part: str, parent: str) -> bool:
    if _WORK_FOLDER.fullmatch(parent):
        return not _KIND.fullmatch(part)
    return bool(_COLLECTION.fullmatch(parent)) and not _ROUTE.fullmatch(part)


def _path(match: re.Match[str]) -> str:
    """Keeps the route or folder. Blanks a file's name, and a member of a collection: users/ada."""
    host, path = match[1] or "", match[2]
    # httpx ends each status error with a link to the same page.
    if _IS_PROGRAM_FILE.search(path) or host == "https://developer.mozilla.org":
        return match[0]
    is_on_a_disk = match.string.endswith(":", 0, match.start()) or path.startswith("\\\\")
    if "/" not in path and not is_on_a_disk and not _DOCUMENT_NAME.match(path):
        return match[0]  # A PHP class, such as App\Jobs\SendInvoice.
    # Separators are at the odd places.
    parts = re.split(r"([/\\]+)", path)
    is_url = host or match.string.endswith(_BEFORE_A_ROUTE, 0, match.start())
    is_route = host.startswith("http") and not _STORAGE.search(path)
    file = parts[-1]
    if name := (_DOCUMENT_NAME if is_route else _FILE_NAME).match(file):
        parts[-1] = f"#{file[name.end() :]}"
    # A store of documents has a folder for each owner. But waybills/17.pdf is a route.
    has_owners = is_url and _DOCUMENT_NAME.match(file)
    if has_owners and is_route and _COLLECTION.fullmatch(parts[-3]):
        has_owners = _IN_WORDS.match(file)
    for place in range(2, len(parts), 2):
        part, parent = parts[place], parts[place - 2]
        if not part or part.startswith("#."):
            continue
        if (
            _is_member(part, parent)
            or (place >= 4 and parts[place - 4] in _OWNED)
            or _DATA.match(part)
            or _is_name(part, parent)
            or (has_owners and not _is_kind(part, place))
        ):
            parts[place] = "#"
    return host + "".join(parts)


RULES: list[Rule] = [
    ("/tmp/", r"/tmp/[\w./-]+", "/tmp/"),
    # A file's own name, but not its folder or its extension.
    (
        "/",
        rf"/(?<!://)(?![a-z-]++{_DOCUMENT})(?:[\w -]|'(?=\w)|\(\d+\))++"
        rf"""(?=\.(?!{PROGRAM_FILE})\w{{1,5}}['"])""",
        "/#",
    ),
    (
        "/|\\",
        r"(?<![\w.~%@+#/\\-])(?!//)(\w++://[^/\s]*+)?+"
        rf"([\w.~%@+#-]*+(?:[/\\]++(?:[\w.~%@+#=-]|'(?=\w)|,(?=%)|{_SPACE_IN_A_NAME})*[\w#=-])++)",
        _path,
    ),
    (_EXTENSIONS, rf"(?<![\w./-])[\w.-]+(?={_DOCUMENT}(?![.(]\w| is not a function))", "#"),
]
