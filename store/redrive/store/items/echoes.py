"""Blanks input that a library repeats in its message, by the words around it.

Changing what a rule leaves changes fingerprints. Some rules backtrack, so pass short text.
"""

import re

from redrive.store.items import commands, records
from redrive.store.items.text_rules import QUOTED, Rule, compiled

_TYPE_NAME = r"\w*Type|None|null|undefined|str|string|int|float|number|bool|bytes|list|dict|object"
# It may hold an apostrophe that was not doubled, or never end.
_LITERAL = r"'(?:[^']|''|(?<=\w)'(?=\w))*+'|'.*(?=\]$|\]\n)"

# The words before and after input that is not quoted, or not always. No words after: it runs to
# the end of the line.
_BETWEEN = [
    # Python, requests and httpx
    ("unconverted data remains: ", ""),
    ("No time zone found with key ", ""),
    ("bad query field: ", ""),
    ("to integer value as ", ""),
    (" octets in ", ""),
    ("digits permitted in ", ""),
    ("characters permitted in ", ""),
    ("Timeout value connect was ", ", but it must"),
    ("can't contain control characters. ", " (found at least"),
    ("Expected primitive type, got <class 'dict'>: ", ""),
    ("httpx.URL, got <class 'dict'>: ", ""),
    ("Failed to parse: Host ", " contains invalid"),
    ("as expected [input_value=", ", input_"),
    ("could not interpret byte unit: ", " [type="),
    # PostgreSQL, SQLite and SQLAlchemy
    (" in tsquery: ", ""),
    (" in tsvector: ", ""),
    ("is not a valid identifier: ", ""),
    ('missing "=" after ', " in connection info"),
    ("JSON path error near ", ""),
    ("Textual SQL expression ", ""),
    ("with identity key ", " conflicts with"),
    ("malformed array literal: ", ""),
    ("invalid symbol ", " found while decoding"),
    ("end of data in tag ", " line "),
    # AWS
    ("'>\" for value ", ""),
    (": Id ", " repeated."),
    ("Value (", ") for parameter"),
    ("converted to a numeric value: ", ""),
    ("Invalid SMS endpoint: ", ""),
    ("message attribute name ", " is invalid"),
    ("user with name ", " cannot be found"),
    # Node
    ("Iterator value ", " is not an entry"),
    ("Iterator result ", " is not an object"),
    ("may only be an Object or null: ", ""),
    ("valid HTTP token [", "]"),
    ("supplied to RegExp constructor ", ""),
    ("Invalid language tag: ", ""),
    ("Invalid time zone specified: ", ""),
    ('The "', '" encoding is not supported'),
    ("/. Input:\n\n", ""),
    ("description must be an object: ", ""),
    ("Symbol(", ") could not be cloned"),
    ("Invalid currency code : ", ""),
    ("URL that includes credentials: ", ""),
    ("strictly unequal to:\n\n", ""),
    # Java
    ("ZoneId, invalid format: ", ""),
    ("ZoneOffset, invalid format: ", ""),
    ("CharsetNameException: ", ""),
    ("UnsupportedCharsetException: ", ""),
    ("UnsupportedEncodingException: ", ""),
    ("Invalid UUID string: ", ""),
    ("Invalid subtag: ", " [at index"),
    ("Nul character not allowed: ", ""),
    ("incomplete string literal: ", ""),
    ("can't parse argument number: ", ""),
    ("duplicate element: ", ""),
    ("reference to entity ", " must end with"),
    ("The entity ", " was referenced, but"),
    ("not a hexadecimal digit: ", ""),
    ("input currency code: ", " must have"),
    ("No group with name ", ""),
    ("improperly specified input name: ", ""),
    ("unsupported URI ", ""),
    ("[Source: ", "; line: "),
]


def _between(before: str, after: str) -> Rule:
    end = re.escape(after) if after else r"$|; caused by | \[type="
    hint = max(before, after, key=len).lower()
    return hint, rf"(?m)({re.escape(before)}).+?(?={end})", r"\1#"


def without_rows(text: str) -> str:
    """Drops the rows that end SQLAlchemy's and PostgreSQL's messages. Safe on long text."""
    for start in ("[parameters: ", "Failing row contains ", " SELECT p0::"):
        text = text.partition(start)[0]
    return text


def _sql(match: re.Match[str]) -> str:
    """The statement without its literals, and whatever the length of its lists."""
    statement = re.sub(_LITERAL, "#", match[0])
    statement = re.sub(r"\bIN \((?!SELECT)(?:[^()]|\(\w+\))*+\)", "IN (#)", statement)
    return re.sub(
        r"(?<=VALUES )(\((?:[^()]|\(\w+\))*+\))(?:, \((?:[^()]|\(\w+\))*+\))+", r"\1", statement
    )


def _within(hints: str, where: str, pattern: str, replacement: str) -> Rule:
    substitute = re.compile(pattern).sub
    return hints, where, lambda match: substitute(replacement, match[0])


_RULES: list[Rule] = [
    # PostgreSQL's echo of a key, and of a line of XML.
    (")=(", r"\)=\(.*?\)(?= |$)", ")=(#)"),
    ("partition key", r"(failing row contains \(.*?\) = ).*", r"\1#"),
    ("invalid xml", r"(line \d+: .*)\n.*\n *\^", r"\1"),
    # psycopg picks an integer's type by its size.
    _within(
        "smallint|bigint",
        r"operator does not exist: .*|function \S+\(.*\) does not exist"
        r"|(?:expression is of|cannot cast) type \w+",
        r"\b(?:small|big)int\b",
        "integer",
    ),
    # Python words a run of bad characters differently from one.
    ("characters in", r"(?<=can't encode character)s( in position \d+)-\d+", r" #\1"),
    ("bytes in", r"(?<=can't decode byte)s( in position \d+)-\d+", r" #\1"),
    # The tag at which Java found XML to be ill-formed.
    _within(
        "element",
        r'(?:[Ee]lement type +"[^"\n]*" must |associated with an |Attribute "\S+" was already ).*'
        r'|(?:ttribute|Attribute name) "\S+" associated with an .*',
        r'"(?:</)?\w[^"\s]*"',
        "#",
    ),
    ("error at index ", r'(Error at index \d+ in: )".*"', r"\1#"),
    ("ill-formed ", r"(Ill-formed \w+: ).*(?= \[at index)", r"\1#"),
    ("conversion = ", r"(?<=Conversion = )'.'", "#"),
    ("already exists", r"(operation[^:\n]*(?:: \d+\))?: User ).+(?= already exists)", r"\1#"),
    # The rest of a value whose apostrophe ended an SQL literal.
    ('near "', r"""(?s)(?<=near )(?:"(\w+)"(?=.*\w'\1)|"'[^\n]*")""", "#"),
    # A value in double quotes, which SQL takes for a column.
    ('= "', r'(?<=column )"([^\W_a-z][^"\n_]{0,60}+)"(?= does not exist\n.{0,90}= "\1")', "#"),
    ("\nline ", r"""\nLINE \d+: (?=.*(?:'|= "|\.\.\.)).*\n *\^""", ""),
    ("[sql: ", r"(?s)\[SQL: .*", _sql),
    # A value after a word that announces one.
    (", type: ", r"(?<=value: ).*(?=, type: )", "#"),
    ("input'|input\"", rf"""(input["']: ?){QUOTED}""", r"\1#"),
    ("received ", rf"(?<=\. Received )(type string \()?{QUOTED}", r"\1#"),
    ("for type |for enum ", rf"(for (?:type|enum) [\w. ]+:) {QUOTED}", r"\1 #"),
    ("character", rf"\b([Cc]haracter:?) (?:{QUOTED}|\S(?= is ))", r"\1 #"),
    ("bigint", r"(?<=Cannot convert )(?!undefined|null|object).+(?= to a BigInt)", "#"),
    ("'in' operator", r"(to search for '[^']*' in )(?!undefined|null)[^\n;]*", r"\1#"),
    ("regular expression: /", r"(?<=regular expression: )/.*/\w*(?=: )", "#"),
    ("invalid ipv", r"\[[^[\n]+?(?=\]: invalid IPv\d address)", "[#"),
    ("illegal base", r"(Illegal base\d\d character ).+?(?=$|\n|; caused by )", r"\1#"),
    ("enum constant ", r"(No enum constant (?:[\w$]+\.)+)[^\n;]*", r"\1#"),
    (
        " at index ",
        r"((?:character in|Expected|Malformed|Illegal char) [^\n:]*(?:<:>)? at index \d+: )[^\n;]*",
        r"\1#",
    ),
    ("invalid start byte", r"(?<=: invalid )start(?= byte)", "continuation"),
    ("json data, ", r"(JSON data, line \d+: ).*", r"\1#"),
    (" near index ", r"( near index \d+)\n.*(?:\n *\^)?", r"\1"),
    ("attempted merging", r"(?<=Duplicate key ).* \(attempted merging values .*\)", "#"),
    ("you meant ", r"(?<=Perhaps you meant )\w+://.*", "#"),
    # What an assertion found, but not what it expected. Node words it by the values' length.
    ("+ actual", r"(?m)(?<=^\+ )(?!actual).*", "#"),
    ("+ actual", r"(?m)^(  +\w+: )['\"].*", r"\1#"),
    ("+ actual", r"\+ actual - expected\n\n\+ #\n- (.*)(?:\n *+\^)?\s*+$", r"\n# !== \1"),
    (" != |== | not found in ", rf"(?m)^{QUOTED}(?= (?:!==?|==|not found in) )", "#"),
    (" != ", r"(?s)^(?=[^\n]*? != )([^\n]*+)\n[-+?] .*", r"\1"),
    ("> but was", r"(but was: ?<)(?!null>|true>|false>|[A-Z_]++>)[^<>\n]*+>", r"\1#>"),
    # No host was called if the URL could not be used. A # would swallow the scheme s3.
    ("unsupported protocol", r"(unsupported protocol '\w+://'\.) \(\S+\)", r"\1"),
    ("no connection adapters", r"""(adapters were found for )['"]((?:\w+:/*)?).*['"]""", r"\1\2_"),
    ("invalid idna|invalid ipv", r"(Invalid (?:IDNA hostname|IPv\d address): )['\"].*", r"\1#"),
    ("failed to parse: ", r"(?<=Failed to parse: )\w+://\S+", "#"),
    # A move to another host or scheme is the same for every path, and so is a missing bucket.
    (
        "redirect location",
        r"(://[^/\s]++)(/[^\s?]*?)(?:\?\S*)?('\nRedirect location: '(?:\w+://[^/\s]++)?)"
        r"\2(?:\?\S*)?'",
        r"\1\3'",
    ),
    ("(nosuchbucket)", r"(Failed to upload ).+?( to [\w.-]+/).+?(?=: An error)", r"\1#\2#"),
    # A failure to connect is the same for every path.
    (
        "max retries",
        r"(?<=with url: )\S++(?= \(Caused by (?:NewConn|Proxy|SSL|ConnectTime|NameRes))",
        "#",
    ),
    (
        "endpoint url",
        r'((?:connect to the|Connect timeout on) endpoint URL: "\w++://[^/"]++)[^"]*+',
        r"\1/",
    ),
    ("expected ident", r"(?<=Invalid JSON: expected )ident", "value"),
    ('""', r'(Token |but found )"".*"(?= is invalid|\.)', r"\1#"),
    ("context:  copy", r"(COPY \S+ line \d+(?:, column \w+)?: )\".*", r"\1#"),
    (
        "invalid header",
        r"""(?s)(?<=invalid header value: )".*"|".*"(?= is an invalid header)""",
        "#",
    ),
    ("range: |integer: ", rf"(out of range: |is not an integer: ){QUOTED}", r"\1#"),
    ("header part (", r"(?<=Header part \().*(\) from \('[^']*', ).*(?=\) must be)", r"#\1#"),
    # But a path tells where the address came from.
    ("url from |no protocol: ", r"(?m)(parse URL from |no protocol: )[^/\n]+$", r"\1#"),
    # Python quotes a file's name differently if it holds an apostrophe.
    ("[errno ", r"""(?<=: )"([^"\n]*/[^"\n]*'[^"\n]*)["]""", r"'\1'"),
    (" options property ", r"(?<=Value ).+(?= out of range for \S+ options property )", "#"),
    *(_between(*each) for each in _BETWEEN),
    *commands.RULES,
    *records.RULES,
    (
        "got|but |n string|f string|input tag|pars|convert",
        # Not what may be a field, a state or a code: a word, or after "got" one_like_this.
        r"\b((?:got(?!:? .[a-z]+(?:_[a-z]+)+['\"])|o[nf] string|Input tag|Unparse?able \w+"
        r"|(?:but (?:was|found)|(?:[Cc]annot|not|to) (?:parse|convert))(?!:? .[a-z_]+['\"])):? )"
        rf"(?!.(?:{_TYPE_NAME})\b){QUOTED}",
        r"\1#",
    ),
    ("id=|with id ", r"((?:\b|_)(?:id|ID|uuid)=|[a-z]Id=|\bwith (?:id|ID) )[\w-]+", r"\1#"),
]
blank_echoes = compiled(_RULES)
