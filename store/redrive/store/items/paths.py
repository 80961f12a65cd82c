"""Blanks the parts of a path or a URL that name a record or a file."""

import re

from redrive.store.items.proper_names import NAME, has_known_word
from redrive.store.items.text_rules import Rule
from redrive.store.items.vocabulary import is_known, is_system_part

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
# A plain word after a collection may be a route: accounts/balance. After these it never is.
_LOOKUP = re.compile(
    r"(?i)u|people|home|wiki|by[_-][a-z]+|near|by|for|cit(?:y|ies)|repos|repositories"
    r"|(?:tenant|org|tag|article|avatar|photo|signature|object|blob)s?"
)
# After these, it is a member if the path goes on or if it is not a program's word.
_NAMED_MEMBERS = re.compile(r"(?i)(?:user|profile|member|product|item|sku|page|post|channel)s?")
# After these, only if the path goes on: customers/acme/export.
_OWNERS = re.compile(r"(?i)(?:customer|team|project|contact|shop|store)s?|compan(?:y|ies)")
# Their members are parts of the program.
_PARTS = re.compile(
    r"(?:report|integration|provider|connector|gateway|webhook|queue|job|metric|carrier|courier"
    r"|acquirer|workflow|flow|dag|route|router|consumer|producer|exchange|subscriber|namespace)s"
)
# Plurals that hold no records, beside the parts of a system.
_NO_RECORDS = re.compile(
    r".*(?:ics|ops)|(?:font|theme|prompt|script|cert|lib|log|backup|mount|disk|volume|share|stat"
    r"|tool|util|test|doc|lang|env|dataset|feed|source)s"
)
_DISK = re.compile(r"(?:\.?/)?(?:data|srv|var|mnt|media|storage)/")
_PLAIN = re.compile(r"[A-Za-z][a-z]*+(?:[_-][A-Za-z][a-z]*+|[A-Z][a-z]{2,}+)*+(?:(?<=[_-]v)\d)?")
# Any file that passes through these is data. Elsewhere only a document is.
_DATA_FOLDER = re.compile(
    r"(?:in|out)(?:box|put|bound)?|(?:in|out)(?:com|go)ing|work|scratch|spool|batch|done|failed|te?mp"
    r"|new|pending|processed|(?:object|blob|file|upload|download|attachment|import|export)s?"
)
# Any file in these came with the program.
_PROGRAM_FOLDER = re.compile(
    r"(?i)etc|conf|configs?|settings|schemas|templates?|views|layouts|assets|static|resources"
    r"|locales|fixtures|migrations"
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
# Escaped, or a slug with a number in it. Not a region, or the one word of lock-7.
_DATA = re.compile(
    r"[~@]|.*%|(?![a-z]{2}-[a-z]+-\d$|[a-z]++[_-](?:\d++|#)$)"
    r"(?:.*[a-z][_-]++(?:\d++|#)(?:[_-]|$)|(?:\d++|#)[_-][a-z])"
)
_NAME = re.compile(rf"{NAME}(?:[ +_]{NAME})++")
_IN_WORDS = re.compile(r"(?:[a-z]{1,12}+[-.])++(?<=\.)")
_API_ROOT = re.compile(r"v[\d.]+|api|rest|odata|fhir|sobjects")
_BEFORE_CODE = ("module '", 'module "', "package '", "imported from ", "load such file -- ")
_BEFORE_A_ROUTE = ("url: ", "location: '", "GET ", "PUT ", "POST ", "PATCH ", "DELETE ", "HEAD ")


def _is_name(part: str, parent: str) -> bool:
    """Ida Berg in print/Ida Berg, but no part of a path that is all in capitalised words."""
    if not (parent.islower() and _NAME.fullmatch(part)) or _API_ROOT.fullmatch(parent):
        return False
    return not has_known_word(part)


def _is_kind(folder: str, place: int) -> bool:
    """The first folder may be an owner's even if it is a plural."""
    return bool(_KIND.fullmatch(folder) or (place > 2 and _COLLECTION.fullmatch(folder)))


def _is_route_word(part: str) -> bool:
    """followers and api-keys, but not ada or red-shoes."""
    words = re.split("[_-]", part)
    return all(map(is_known, words)) or (len(words) == 1 and bool(_COLLECTION.fullmatch(part)))


def _is_member(part: str, parent: str, child: str) -> bool:
    if _WORK_FOLDER.fullmatch(parent):
        return not _KIND.fullmatch(part)
    if not _COLLECTION.fullmatch(parent) or _ROUTE.fullmatch(part):
        return False
    if not _PLAIN.fullmatch(part) or _LOOKUP.fullmatch(parent):
        return True
    if _NAMED_MEMBERS.fullmatch(parent):
        return bool(child) or not _is_route_word(part)
    if _OWNERS.fullmatch(parent):
        return bool(child)
    # Between two collections: hotels/ritz/rooms.
    is_a_part = _PARTS.fullmatch(parent) or is_system_part(parent)
    return bool(_COLLECTION.fullmatch(child)) and not (is_a_part or _KIND.fullmatch(part))


def _holds_records(folder: str) -> bool:
    """hotels and invoices, but not plugins, templates or uploads."""
    if not (folder.endswith("s") and folder.islower() and _COLLECTION.fullmatch(folder)):
        return False
    others = (_PARTS, _NO_RECORDS, _DATA_FOLDER, _PROGRAM_FOLDER)
    return not (is_system_part(folder) or any(each.fullmatch(folder) for each in others))


def _is_record(part: str, parent: str, child: str, is_stored: bool) -> bool:
    """A plain word in a collection that no list names: ritz in hotels/ritz/map."""
    if not _holds_records(parent) or _ROUTE.fullmatch(part) or _KIND.fullmatch(part):
        return False
    if is_stored:
        # But images/small is a kind of image.
        return not (_KIND.fullmatch(parent) and "-" not in part and is_known(part))
    if not child or _ROUTE.fullmatch(child):
        return False
    if re.fullmatch(NAME, part):
        return not is_known(part)
    # payments/sepa/17 and hotels/chains/17 are routes.
    is_nested = "-" not in part and _COLLECTION.fullmatch(part) and not _PLAIN.fullmatch(child)
    return not (is_known(parent) or is_nested)


def _is_the_programs(file: str, folders: list[str]) -> bool:
    """A template, a query or a table of rates: its name tells causes apart."""
    if not _PLAIN.fullmatch(file.partition(".")[0]):
        return False
    if any(map(_DATA_FOLDER.fullmatch, folders)):
        return bool(_PROGRAM_FOLDER.fullmatch(folders[-1]))
    return any(map(_PROGRAM_FOLDER.fullmatch, folders)) or not _DOCUMENT_NAME.match(file)


def _path(match: re.Match[str]) -> str:
    """Keeps the route or folder. Blanks a file's name, and a member of a collection: users/ada."""
    host, path = match[1] or "", match[2]
    # httpx ends each status error with a link to the same page.
    if _IS_PROGRAM_FILE.search(path) or host == "https://developer.mozilla.org":
        return match[0]
    if match.string.endswith(_BEFORE_CODE, 0, match.start()):
        return match[0]
    is_on_a_disk = match.string.endswith(":", 0, match.start()) or path.startswith("\\\\")
    if "/" not in path and not is_on_a_disk and not _DOCUMENT_NAME.match(path):
        return match[0]  # A PHP class, such as App\Jobs\SendInvoice.
    # Separators are at the odd places.
    parts = re.split(r"([/\\]+)", path)
    is_url = host or match.string.endswith(_BEFORE_A_ROUTE, 0, match.start())
    is_route = host.startswith("http") and not _STORAGE.search(path)
    file = parts[-1]
    name = (_DOCUMENT_NAME if is_route else _FILE_NAME).match(file)
    is_stored = bool(name or (not is_url and _DISK.match(path)))
    is_stored &= not any(map(_PROGRAM_FOLDER.fullmatch, parts[:-1:2]))
    if name and _is_the_programs(file, parts[:-1:2]):
        parts.pop()
        return host + _without_members(parts, is_stored, has_owners=False) + file
    if name:
        parts[-1] = f"#{file[name.end() :]}"
    # A store of documents has a folder for each owner. But waybills/17.pdf is a route.
    has_owners = is_url and _DOCUMENT_NAME.match(file)
    if has_owners and is_route and _COLLECTION.fullmatch(parts[-3]):
        has_owners = _IN_WORDS.match(file)
    return host + _without_members(parts, is_stored, bool(has_owners))


def _without_members(parts: list[str], is_stored: bool, has_owners: bool) -> str:
    # The last folder, even if it was blanked as an owner's. A record holds no records.
    holder = parts[0]
    for place in range(2, len(parts), 2):
        part, parent = parts[place], parts[place - 2]
        if not part or part.startswith("#."):
            continue
        child = "".join(parts[place + 2 : place + 3])
        is_member = _is_member(part, parent, child) or _is_record(part, holder, child, is_stored)
        holder = "" if is_member else part
        if (
            is_member
            or (place >= 4 and parts[place - 4] in _OWNED)
            or _DATA.match(part)
            or _is_name(part, parent)
            or (has_owners and not _is_kind(part, place))
        ):
            parts[place] = "#"
    return "".join(parts)


RULES: list[Rule] = [
    ("/tmp/", r"/tmp/[\w./-]+", "/tmp/"),
    # A quoted file's own name, if it is more than a word. The next rule judges the others.
    (
        "/",
        rf"/(?<!://)(?![A-Za-z_-]++(?:(?<=[_-]v)\d)?\.)(?:[\w -]|'(?=\w)|\([\d#]+\))++"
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
