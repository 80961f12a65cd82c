import os
from contextlib import closing, suppress

import grpc
import psycopg
import pytest
from sqlalchemy import make_url

from chaos.rig import postgres
from redrive.server.testing import ThrowawayServer
from redrive.store.db.database import Database
from tests.support.api import Api, refused
from tests.support.proxy import Proxy
from tests.support.waiting import eventually


@pytest.fixture
def standby_port(tmp_path, postgres_url):
    if not postgres.find_binaries() and not os.environ.get("CI"):
        pytest.skip("needs PostgreSQL's initdb")
    with closing(postgres.Postgres(tmp_path / "log")) as cluster:
        cluster.create()
        cluster.start()
        with psycopg.connect(postgres.url_at(cluster.port), autocommit=True) as connection:
            connection.execute("SET synchronous_commit = local")
            url = make_url(postgres_url)
            if url.username != "postgres":
                connection.execute(f'CREATE ROLE "{url.username}" LOGIN')
            connection.execute(f"CREATE DATABASE {url.database}")
            [folder] = connection.execute("SHOW data_directory").fetchone()
        cluster.stop(immediate=False)
        os.close(os.open(f"{folder}/standby.signal", os.O_CREAT))
        cluster.start()
        yield cluster.port


def test_writes_work_at_once_after_the_address_has_led_to_a_standby(postgres_url, standby_port):
    url = make_url(postgres_url)
    primary = (url.host, url.port or 5432)
    with psycopg.connect(postgres.url_at(standby_port)) as standby:
        assert standby.execute("SELECT pg_is_in_recovery()").fetchone() == (True,)
    with Proxy(*primary) as proxy:
        through = url.set(host="127.0.0.1", port=proxy.port).render_as_string(False)
        with ThrowawayServer(through) as server, Api(server.address, server.token) as api:
            proxy.target = ("127.0.0.1", standby_port)
            proxy.cut()
            with refused("UNAVAILABLE", saying="standby"):
                api.enqueue()
            proxy.target = primary
            assert len([api.enqueue() for _ in range(30)]) == 30


def test_connections_that_turned_read_only_are_replaced(postgres_url, api):
    name = make_url(postgres_url).database
    others = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = %s"
    with psycopg.connect(postgres_url, dbname="postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        admin.execute(others, [name])
        with refused("UNAVAILABLE"):
            api.enqueue()
        assert api.is_up()
        admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")

    def enqueues():
        with suppress(grpc.RpcError):
            return api.enqueue()

    eventually(enqueues)


def test_a_url_of_several_hosts_finds_the_primary(postgres_url, standby_port):
    url = make_url(postgres_url)
    hosts = f"{url.host}:{url.port or 5432}"
    several = url.set(host="HOSTS", port=0).render_as_string(False)
    several = several.replace("HOSTS:0", f"127.0.0.1:{standby_port},{hosts}")
    with ThrowawayServer(several) as server, Api(server.address, server.token) as api:
        assert api.enqueue()


def test_the_address_of_several_hosts_shows_them_and_no_password():
    with closing(Database("postgresql://u:a,b%40c@[::1]:1,localhost/db?password=d")) as database:
        assert database.backend.engine.url.password == "a,b@c"
        assert database.address == "postgresql://u:***@/db?host=%3A%3A1%2Clocalhost&port=1%2C"


@pytest.mark.parametrize("password", ["Xy,9/kQ", "12,b/c", "a,b?c"])
def test_a_comma_in_a_password_is_no_list_of_hosts(password):
    with closing(Database(f"postgresql://app:{password}@127.0.0.1/db")) as database:
        assert database.address == "postgresql://app:***@127.0.0.1/db"
