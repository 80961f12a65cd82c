"""Properties files as people write them, and the command's other settings."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from redrive.client.bridges.broker import BrokerOutage
from redrive.client.bridges.kafka.cluster import Clients, Cluster
from redrive.client.bridges.kafka.properties import read_properties
from redrive.client.cli.app import run
from tests.bridges.kafka_mock import MockCluster
from tests.bridges.processes import bridge_process

SASL = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
JAAS = SASL + "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"
TLS = "security.protocol=SSL\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "client.properties"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        found = read_properties(path)
        Clients(found)
        return found

    return read


@pytest.mark.parametrize(
    ("text", "password"),
    [
        (JAAS + ' username="ann" password="hunter2";', "hunter2"),
        (JAAS + " username='ann' password='a=b; #\"c';", 'a=b; #"c'),
        (JAAS + ' \\\n  username = "ann" \\\n  password="a\\\\"b\\\\\\\\c" ;\n', 'a"b\\c'),
        (JAAS + " username=ann password=hunter2;", "hunter2"),
        ("\ufeff" + (JAAS + ' \\\n username="ann" password="zoë";\n').replace("\n", "\r\n"), "zoë"),
        (f"# kcat\n{SASL}sasl.username: ann  \n\n sasl.password = a\\b#c=d \n", "a\\b#c=d"),
    ],
)
def test_a_login_is_read_in_any_spelling(read, text, password):
    found = read(text)
    assert (found["sasl.username"], found["sasl.password"]) == ("ann", password)


def test_an_applications_own_settings_cannot_change_what_is_committed(read):
    text = (
        "group.id=billing\nenable.auto.commit=true\nauto.offset.reset=latest\nacks=0\ndebug=all\n"
    )
    text += "key.serializer=a.B\nbasic.auth.user.info={{ KEY }}\nssl.protocol=TLSv1.3\nclient.id=me"
    assert read(text) == {"client.id": "me"}


def test_oauth_is_read_from_the_login_module(tmp_path):
    path = tmp_path / "client.properties"
    path.write_text(
        "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
        "sasl.login.callback.handler.class=a.OAuthBearerLoginCallbackHandler\n"
        "sasl.jaas.config=a.OAuthBearerLoginModule required clientId='ann' clientSecret='hunter2'"
        " extension_pool='p1';"
    )
    found = {name.partition("oauthbearer.")[2]: v for name, v in read_properties(path).items()}
    del found[""]
    expected = {"method": "oidc", "client.id": "ann", "client.secret": "hunter2"}
    assert found == expected | {"extensions": "pool=p1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (JAAS + '\n username="ann"\n password="hunter2";', "line 4 .* backslash"),
        (JAAS + ' \\ \n username="ann" password="hunter2";', "line 4 .* no space after"),
        (SASL + 'sasl.password="hunter2"', "line 3: remove the quotes"),
        (SASL + "hunter2\n", "line 3 is not name=value"),
        (SASL + "hunter2.x\n", "line 3 is not name=value"),
        (JAAS + ' username="hunter2";', "has no password"),
        (JAAS + ' username="ann" password="${env:hunter2}";', "placeholder"),
        (JAAS + ' username="a" password="hunter2" tokenauth="true";', "delegation token"),
        (SASL + "sasl.jaas.config=a.IAMLoginModule required;", "IAMLoginModule works only in Java"),
        (SASL + "sasl.jaas.config=hunter2", "must be like"),
        (SASL, "sasl.username and sasl.password must be set"),
        (SASL + "sasl.pasword=hunter2", "No such configuration property.*sasl.pasword"),
        ("security.protcol=SASL_SSL\nsasl.password=hunter2", "no security.protocol"),
        ("security.protocol=SASL_SSL\nsasl.password=hunter2", "no sasl.mechanism"),
        ("security.protocol=hunter2\nssl.key.password=hunter2", "security.protocol"),
        ("spring.kafka.security.protocol=SSL", "remove 'spring.kafka.'"),
        (TLS + "ssl.truststore.location=a.jks\nssl.truststore.password=hunter2", "keytool -list"),
        (TLS + "ssl.keystore.location=missing.p12", "cannot read ssl.keystore.location"),
        (TLS + "ssl.ca.location=C:\\users\\hunter2", "line 2 has a bad"),
        (SASL.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_work_names_its_cause_and_no_secret(read, text, cause, caplog):
    caplog.set_level("DEBUG")
    with pytest.raises(ValueError, match=cause) as refused:
        read(text)
    assert "hunter2" not in str(refused.value) + caplog.text


def test_a_jks_keystore_is_named(read, tmp_path):
    (tmp_path / "keys").write_bytes(b"\xfe\xed\xfe\xed\0\0\0\2")
    with pytest.raises(ValueError, match="-deststoretype PKCS12"):
        read(f"{TLS}ssl.keystore.location={tmp_path}/keys")


@pytest.mark.parametrize("form", ["files", "inline", "another authority"])
def test_javas_pem_settings_make_a_mutual_tls_handshake(read, tmp_path, form):
    authority = trustme.CA()
    identity = authority.issue_cert("bridge.example")
    trusted = trustme.CA() if form == "another authority" else authority
    text = f"{TLS}ssl.truststore.type=PEM\nssl.keystore.type=PEM\n"
    if form == "inline":
        for name, pem in (
            ("truststore.certificates", trusted.cert_pem),
            ("keystore.certificate.chain", identity.cert_chain_pems[0]),
            ("keystore.key", identity.private_key_pem),
        ):
            text += f"ssl.{name}=" + " \\\n".join(pem.bytes().decode().splitlines()) + "\n"
    else:
        trusted.cert_pem.write_to_path(tmp_path / "ca")
        identity.private_key_and_cert_chain_pem.write_to_path(tmp_path / "me")
        text += f"ssl.truststore.location={tmp_path}/ca\nssl.keystore.location={tmp_path}/me\n"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as server:
        listener.settimeout(30)

        def handshake():
            with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                return connection.getpeercert()["subjectAltName"]

        seen = server.submit(handshake)
        cluster = Cluster(
            Clients(read(f"{text}bootstrap.servers=127.0.0.1:{listener.getsockname()[1]}"))
        )
        with pytest.raises(BrokerOutage) as failed:
            cluster.topic("t")
        if form == "another authority":
            assert "verify failed" in str(failed.value)
        else:
            assert seen.result() == (("DNS", "bridge.example"),)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "either --to TOPIC or --to-original"),
        ("--to a --to-original", "either --to TOPIC or --to-original"),
        ("--to dlt", "dead-letter queue itself"),
        ("--to-original --from ^a.*", "not a topic's name"),
        ("--to-original --group billing --consumer-group billing", "bridge's own"),
        ("--to-original --properties missing", "cannot read missing"),
    ],
)
def test_flags_that_cannot_work_are_refused(shared, server, flags, cause, capsys):
    where = ["--brokers", shared(MockCluster).address, "--address", server.address]
    assert run(["bridge", "kafka", *where, "--from", "dlt", "--queue", "q", *flags.split()]) == 2
    assert cause in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "'missing': Broker: Unknown topic"),
        (JAAS.replace("SSL", "PLAINTEXT") + " username=ann password=hunter2;\ndebug=all", "SASL"),
    ],
)
def test_a_missing_source_or_a_refused_login_stops_the_bridge(
    shared, server, tmp_path, text, cause
):
    path, log = tmp_path / "client.properties", tmp_path / "log"
    path.write_text(f"bootstrap.servers={shared(MockCluster).address}\n{text}")
    flags = ["--properties", str(path), "--from", "missing", "--to-original"]
    with bridge_process(server, log, "kafka", *flags) as bridge:
        assert bridge.wait() == 1
    assert cause in " ".join(log.read_text().split()) and "hunter2" not in log.read_text()
