"""Failures of SQLAlchemy's ORM and of psycopg, against PostgreSQL."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import sql
from psycopg.types.json import Jsonb
from sqlalchemy import orm
from sqlalchemy.dialects.postgresql import JSONB

from bench.grouping.data import Causes, Data, Services


class Base(orm.DeclarativeBase):
    pass


class Holder(Base):
    __tablename__ = "holders"
    __table_args__ = (sa.UniqueConstraint("name", "town"),)
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    name: orm.Mapped[str]
    town: orm.Mapped[str | None]
    passport: orm.Mapped[str | None] = orm.mapped_column(unique=True)
    answers: orm.Mapped[Any] = orm.mapped_column(JSONB, nullable=True)
    covers: orm.Mapped[list["Cover"]] = orm.relationship(passive_deletes="all")


class Cover(Base):
    __tablename__ = "covers"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    holder_id: orm.Mapped[int | None] = orm.mapped_column(sa.ForeignKey("holders.id"))
    renews_id: orm.Mapped[int | None] = orm.mapped_column(sa.ForeignKey("covers.id"))
    wording: orm.Mapped[str]
    version: orm.Mapped[int] = orm.mapped_column()
    __mapper_args__ = {"version_id_col": version}  # noqa: RUF012


def _saved(session: orm.Session, d: Data) -> Holder:
    holder = Holder(name=d.name, covers=[Cover(wording=d.text)])
    session.add(holder)
    session.flush()
    return holder


def _detached(session: orm.Session, d: Data) -> Holder:
    holder = _saved(session, d)
    session.expire(holder)
    session.expunge(holder)
    return holder


def _edited_meanwhile(session: orm.Session, d: Data) -> None:
    cover = _saved(session, d).covers[0]
    session.execute(sa.text("UPDATE covers SET version = version + 1"))
    cover.wording = d.slug


def _purged_meanwhile(session: orm.Session, d: Data) -> str:
    cover = _saved(session, d).covers[0]
    session.execute(sa.text("DELETE FROM covers"))
    session.expire(cover)
    return cover.wording


def _not_rolled_back(session: orm.Session, d: Data) -> None:
    try:
        session.add(Cover(holder_id=-d.number, wording=d.text))
        session.flush()
    except sa.exc.IntegrityError:
        session.scalars(sa.select(Holder)).all()


def _autoflushed(session: orm.Session, d: Data) -> None:
    session.add(Holder(town=d.city, passport=d.id, answers=d.record))
    session.scalars(sa.select(Holder)).all()


def _slow_report(session: orm.Session, d: Data) -> None:
    session.execute(sa.text("SET LOCAL statement_timeout = 20"))
    session.execute(sa.select(sa.func.pg_sleep(1), sa.literal(d.city)))


def _on_replica(session: orm.Session, d: Data) -> None:
    session.execute(sa.text("SET TRANSACTION READ ONLY"))
    _saved(session, d)


def _pool_exhausted(url: sa.URL) -> None:
    engine = sa.create_engine(url, pool_size=1, max_overflow=0, pool_timeout=0.01)
    try:
        with engine.connect(), engine.connect():
            pass
    finally:
        engine.dispose()


def of_sqlalchemy(services: Services) -> Causes:
    Base.metadata.create_all(services.postgres)

    def in_session(work: Callable[[orm.Session, Data], object]) -> Callable[[Data], None]:
        def provoke(d: Data) -> None:
            with orm.Session(services.postgres) as session:
                work(session, d)
                session.flush()

        return provoke

    works: dict[str, Callable[[orm.Session, Data], object]] = {
        "passport twice": lambda s, d: s.add_all(
            Holder(name=name, passport=d.id) for name in (d.name, d.word)
        ),
        "holder twice in a town": lambda s, d: s.add_all(
            Holder(name=name, town=d.city) for name in (*d.text.split()[1:], d.name, d.name)
        ),
        "cover of no holder": lambda s, d: s.add(Cover(holder_id=-d.number, wording=d.text)),
        "renewal of no cover": lambda s, d: s.add(Cover(renews_id=-d.number, wording=d.text)),
        "holder erased before covers": lambda s, d: s.delete(_saved(s, d)),
        "cover without wording": lambda s, d: s.add(Cover(holder_id=_saved(s, d).id)),
        "nameless holder in an autoflush": _autoflushed,
        "decimal among the answers": lambda s, d: s.add(
            Holder(name=d.name, answers={d.word: Decimal(d.number)})
        ),
        "nul among the answers": lambda s, d: s.add(
            Holder(name=d.name, answers={d.word: f"{d.text}\0"})
        ),
        "lazy load after the session": lambda s, d: _detached(s, d).covers,
        "expired name after the session": lambda s, d: _detached(s, d).name,
        "cover edited meanwhile": _edited_meanwhile,
        "cover purged meanwhile": _purged_meanwhile,
        "no rollback after a failed flush": _not_rolled_back,
        "report times out": _slow_report,
        "write sent to a replica": _on_replica,
        "holder given a surname": lambda s, d: Holder(name=d.name, surname=d.word),
        "holder given an email": lambda s, d: Holder(name=d.name, email=d.email),
        "lock over an outer join": lambda s, d: s.execute(
            sa.select(Holder)
            .outerjoin(Cover)
            .where(Holder.name.in_(d.text.split()))
            .with_for_update()
        ),
        "pool exhausted": lambda s, d: _pool_exhausted(services.postgres.url),
    }
    return {name: in_session(work) for name, work in works.items()}


_SCHEMA = """
CREATE TYPE stage AS ENUM ('open', 'settled');
CREATE DOMAIN iban AS text CHECK (VALUE ~ '^[A-Z]{2}[0-9]{10,}$');
CREATE TABLE payouts (
    id text, stage stage, account iban, cents integer, memo text, detail jsonb,
    serial bigint GENERATED ALWAYS AS IDENTITY
);
CREATE TABLE premiums (payer text, due date) PARTITION BY RANGE (due);
CREATE TABLE visits (assessor text, slot int8range, EXCLUDE USING gist (slot WITH &&));
CREATE TABLE diagnoses (patient text);
CREATE TABLE sanctions (person text);
CREATE TABLE notes (tenant text, body text);
CREATE TABLE batches (id text);
INSERT INTO batches VALUES ('current');
CREATE ROLE settler;
GRANT INSERT ON notes TO settler;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION settle(claim text, place text) RETURNS void LANGUAGE plpgsql AS
    $$ BEGIN RAISE 'claim % is frozen by the % fraud desk', claim, place; END $$;
CREATE FUNCTION reopen(claim text) RETURNS void LANGUAGE plpgsql AS
    $$ BEGIN RAISE 'claim % is past its limitation period', claim; END $$;
"""


def of_psycopg(services: Services) -> Causes:
    db = services.psycopg
    db.execute(_SCHEMA)

    def pay(d: Data, column: str, value: object) -> None:
        insert = sql.SQL("INSERT INTO payouts (id, {}) VALUES (%s, %s)")
        db.execute(insert.format(sql.Identifier(column)), (d.id, value))

    def as_settler(statement: Any, *values: object) -> None:
        with db.transaction():
            db.execute("SET LOCAL ROLE settler")
            db.execute(statement, values)

    def overlapping(d: Data) -> None:
        with db.transaction():
            for start in (d.number, d.number + 1):
                slot = f"[{start},{start + 60})"
                db.execute("INSERT INTO visits VALUES (%s, %s)", (d.name, slot))

    def locked(d: Data) -> None:
        with services.postgres.begin() as other:
            other.execute(sa.text("SELECT * FROM batches FOR UPDATE"))
            db.execute("SELECT * FROM batches WHERE id <> %s FOR UPDATE NOWAIT", (d.id,))

    def swallowed(d: Data) -> None:
        with db.transaction():
            try:
                pay(d, "stage", d.word)
            except psycopg.DataError:
                pay(d, "memo", d.text)

    def copied(d: Data) -> None:
        with db.cursor().copy("COPY payouts (id, memo, cents) FROM STDIN (FORMAT csv)") as copy:
            copy.write(f"{d.id},{d.word},1\n" * (d.number % 40) + f"{d.id},{d.name}\n")

    return {
        "stage the enum lacks": lambda d: pay(d, "stage", "appealed"),
        "account that is no iban": lambda d: pay(d, "account", f"{d.number}-{d.word}"),
        "cents beyond an integer": lambda d: pay(d, "cents", str(2**31 + d.number)),
        "identity supplied": lambda d: pay(d, "serial", d.number),
        "repr as jsonb": lambda d: pay(d, "detail", str({d.word: d.name})),
        "nan in jsonb": lambda d: pay(d, "detail", Jsonb(d.record | {d.word: float("nan")})),
        "no partition for the month": lambda d: db.execute(
            "INSERT INTO premiums VALUES (%s, %s)", (d.name, f"2027-01-{d.number % 28 + 1:02}")
        ),
        "visits overlap": overlapping,
        "no grant on diagnoses": lambda d: as_settler("INSERT INTO diagnoses VALUES (%s)", d.name),
        "no grant on sanctions": lambda d: as_settler("INSERT INTO sanctions VALUES (%s)", d.name),
        "row security on notes": lambda d: as_settler(
            "INSERT INTO notes VALUES (%s, %s)", d.word, d.text
        ),
        "batch locked": locked,
        "error swallowed in a transaction": swallowed,
        "short line in a copy": copied,
        "claim frozen": lambda d: db.execute("SELECT settle(%s, %s)", (d.id, d.city)),
        "claim too old to reopen": lambda d: db.execute("SELECT reopen(%s)", (d.id,)),
        "tuple after in": lambda d: db.execute(
            "SELECT * FROM payouts WHERE memo IN %s", (tuple(d.text.split()),)
        ),
        "parameter claim_id left out": lambda d: db.execute("SELECT %(claim_id)s", d.record),
        "parameter payee_id left out": lambda d: db.execute("SELECT %(payee_id)s", d.record),
        "double quotes round a value": lambda d: db.execute(
            f'SELECT * FROM payouts WHERE memo = "{d.name}"'.encode()
        ),
    }
