"""Reads SASL and TLS settings from a properties file, written for Java or for librdkafka.

No message here quotes a value or a line, since either may be a secret.
"""

import re
from pathlib import Path

import javaproperties

Properties = dict[str, str]

# Only how to connect. What to commit, when and in which order is not the file's to change.
_USED = re.compile(
    r"(sasl|ssl|socket|https)\..+|bootstrap\.servers|security\.protocol|broker\.address\.family"
    r"|enable\.ssl\.certificate\.verification|client\.(id|rack|dns\.lookup)|compression\.type"
    r"|session\.timeout\.ms|heartbeat\.interval\.ms"
)
_JAVA_ONLY = re.compile(
    r"sasl\.(login|client\.callback)\..+|sasl\.mechanism\.inter\.broker\.protocol"
    r"|ssl\.(protocol|enabled\.protocols|provider|truststore\.password|\w+manager\.algorithm)"
)
_NAME = re.compile(r"[a-z][a-zA-Z0-9_-]*(\.[a-zA-Z0-9_-]+)+|acks|retries|debug|partitioner|topic")
_PREFIXED = re.compile(r"(.+\.)(security\.protocol|sasl\.jaas\.config)")
_PLACEHOLDER = re.compile(r"\$\{[\w:./-]+\}|\{\{ *\w+ *\}\}")
_JAAS_OPTION = re.compile(r"""(\w+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;]+))""")
_PEM = re.compile(r"(-----BEGIN [^-]+-----)(.*?)(-----END [^-]+-----)", re.DOTALL)
_INLINE_PEM = {
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
}


def read_properties(path: Path) -> Properties:
    """In librdkafka's terms. Raises ValueError."""
    try:
        found = _parse(path.read_text(encoding="utf-8-sig"))
        _translate_sasl(found)
        _translate_tls(found)
        _check_protocol(found)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return found


def secrets_in(properties: Properties) -> list[str]:
    secret = ("password", "secret", "key.pem", "passphrase", "oauthbearer.config")
    return [value for name, value in properties.items() if value and name.endswith(secret)]


def _parse(text: str) -> Properties:
    found, line = {}, 1
    try:
        for entry in javaproperties.parse(text):
            if isinstance(entry, javaproperties.KeyValue):
                name, value = entry.key, entry.value.strip()
                if name == "sasl.password":
                    # Only librdkafka has it, and its files have no escapes.
                    value = re.sub(r"^\s*sasl\.password\s*[=:]?", "", entry.source).strip()
                _check_entry(line, entry.source, name, value)
                if _USED.fullmatch(name) and not _JAVA_ONLY.fullmatch(name):
                    found[name] = value
            line += entry.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        raise ValueError(f"line {line} has a bad \\u escape; write a backslash as \\\\") from None
    return found


def _check_entry(line: int, source: str, name: str, value: str) -> None:
    if not _NAME.fullmatch(name) or name.endswith("LoginModule") or name == source.strip():
        raise ValueError(
            f"line {line} is not name=value for a Kafka property;"
            " a line that goes on in the next must end in a backslash, with no space after it"
        )
    if prefixed := _PREFIXED.fullmatch(name):
        raise ValueError(f"line {line}: remove {prefixed[1]!r} from the start of each name")
    if _USED.fullmatch(name) and re.fullmatch(r"""(["']).*\1""", value):
        raise ValueError(f"line {line}: remove the quotes, which would be part of {name}")
    if _USED.fullmatch(name) and _PLACEHOLDER.search(value):
        raise ValueError(f"line {line}: {name} holds a placeholder; write the value itself")


def _translate_sasl(found: Properties) -> None:
    if not (jaas := found.pop("sasl.jaas.config", "")):
        return
    module = re.search(r"(\w+)LoginModule\s+(?i:required|requisite|sufficient|optional)\b", jaas)
    if not module:
        raise ValueError('sasl.jaas.config must be like: PlainLoginModule required name="value";')
    options = {
        name: re.sub(r"\\(.)", r"\1", "".join(value))
        for name, *value in _JAAS_OPTION.findall(jaas, module.end())
    }

    def option(name: str) -> str:
        if not options.get(name):
            raise ValueError(f"sasl.jaas.config has no {name}")
        return options[name]

    if module[1] in ("Plain", "Scram") and options.get("tokenauth") != "true":
        found |= {"sasl.username": option("username"), "sasl.password": option("password")}
    elif module[1] == "OAuthBearer":
        extensions = (f"{k[10:]}={v}" for k, v in options.items() if k.startswith("extension_"))
        oauth = {"method": "oidc", "client.id": option("clientId")}
        oauth |= {"client.secret": option("clientSecret"), "scope": options.get("scope", "")}
        oauth |= {"extensions": ",".join(extensions)}
        found |= {f"sasl.oauthbearer.{name}": value for name, value in oauth.items() if value}
    else:
        what = "a delegation token" if "tokenauth" in options else f"{module[1]}LoginModule"
        raise ValueError(f"{what} works only in Java; use PLAIN, SCRAM, OAUTHBEARER or mutual TLS")


def _translate_tls(found: Properties) -> None:
    for java, ours in _INLINE_PEM.items():
        if pem := found.pop(java, ""):
            # A value that goes on over several lines has lost its line breaks.
            blocks = ((begin, *body.split(), end) for begin, body, end in _PEM.findall(pem))
            found[ours] = "".join(f"{line}\n" for block in blocks for line in block) or pem
    trust_type = found.pop("ssl.truststore.type", "").upper()
    if truststore := found.pop("ssl.truststore.location", ""):
        if trust_type != "PEM":
            raise ValueError(
                "only Java can read ssl.truststore.location; save its certificates with"
                " `keytool -list -rfc -keystore FILE > ca.pem`, and set ssl.ca.location=ca.pem"
            )
        found["ssl.ca.location"] = truststore
    key_type = found.pop("ssl.keystore.type", "").upper()
    keystore = found.get("ssl.keystore.location", "")
    if keystore and key_type == "PEM":
        del found["ssl.keystore.location"]
        found |= {"ssl.certificate.location": keystore, "ssl.key.location": keystore}
    elif keystore and _is_jks(Path(keystore)):
        raise ValueError(
            "only Java can read a JKS ssl.keystore.location;"
            " convert it with `keytool -importkeystore -deststoretype PKCS12`"
        )
    if found.get("ssl.endpoint.identification.algorithm") == "":
        found["ssl.endpoint.identification.algorithm"] = "none"


def _is_jks(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"\xfe\xed\xfe\xed"
    except OSError as error:
        raise ValueError(f"cannot read ssl.keystore.location: {error.strerror}") from None


def _check_protocol(found: Properties) -> None:
    """A misspelt security.protocol would otherwise mean plain text, in silence."""
    protocol = found.get("security.protocol", "").upper()
    if not protocol and any(name.startswith(("sasl.", "ssl.")) for name in found):
        raise ValueError("it has SASL or TLS settings, but no security.protocol such as SASL_SSL")
    if protocol.startswith("SASL") and not found.keys() & {"sasl.mechanism", "sasl.mechanisms"}:
        raise ValueError("it has no sasl.mechanism, such as PLAIN or SCRAM-SHA-512")
