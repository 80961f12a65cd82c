"""Failures of SQLAlchemy and psycopg, against PostgreSQL."""

from collections.abc import Callable
from contextlib import suppress

import psycopg
import sqlalchemy as sa
from sqlalchemy import orm

from bench.grouping.data import Causes, Data, Services


class Base(orm.DeclarativeBase):
    metadata = sa.MetaData(schema="dispatch")


class Depot(Base):
    __tablename__ = "depots"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)


class Courier(Base):
    __tablename__ = "couriers"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)


class Consignment(Base):
    __tablename__ = "consignments"
    __table_args__ = (sa.CheckConstraint("grams > 0", name="grams_positive"),)
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    barcode: orm.Mapped[str] = orm.mapped_column(unique=True)
    order_ref: orm.Mapped[str] = orm.mapped_column(unique=True)
    recipient: orm.Mapped[str]
    city: orm.Mapped[str]
    postcode: orm.Mapped[str | None] = orm.mapped_column(sa.String(10))
    grams: orm.Mapped[int]
    depot_id: orm.Mapped[int | None] = orm.mapped_column(sa.ForeignKey(Depot.id))
    courier_id: orm.Mapped[int | None] = orm.mapped_column(sa.ForeignKey(Courier.id))
    depot: orm.Mapped[Depot | None] = orm.relationship()


def _consignment(d: Data, **changes: object) -> Consignment:
    fields = {"barcode": d.id, "order_ref": f"{d.word}-{d.number}", "recipient": d.name}
    return Consignment(**fields | {"city": d.city, "grams": d.number % 30000 + 1} | changes)


def of_sqlalchemy(services: Services) -> Causes:
    engine = services.postgres
    services.psycopg.execute("CREATE SCHEMA dispatch")
    Base.metadata.create_all(engine)
    replica = sa.create_engine(
        f"postgresql+psycopg://worker@127.0.0.1:{services.closed}/dispatch",
    )

    def in_session(work: Callable[[orm.Session, Data], object]) -> Callable[[Data], None]:
        def provoke(d: Data) -> None:
            with orm.Session(engine) as session:
                work(session, d)

        return provoke

    def save(session: orm.Session, *rows: Consignment) -> None:
        for row in rows:
            session.add(row)
            session.flush()

    def to(d: Data) -> sa.Select:
        return sa.select(Consignment).where(Consignment.recipient == d.name)

    def two_found(session: orm.Session, d: Data) -> None:
        save(session, _consignment(d), _consignment(d, barcode=d.slug, order_ref=d.id))
        session.scalars(to(d)).one()

    def detached(session: orm.Session, d: Data) -> object:
        save(session, row := _consignment(d))
        session.expunge(row)
        return row.depot

    def stale(session: orm.Session, d: Data) -> None:
        save(session, row := _consignment(d))
        session.execute(sa.text("DELETE FROM dispatch.consignments"))
        row.recipient = d.email
        session.flush()

    def not_rolled_back(session: orm.Session, d: Data) -> None:
        with suppress(sa.exc.IntegrityError):
            save(session, _consignment(d), _consignment(d, order_ref=d.id))
        session.scalars(to(d))

    def pool_full(_: Data) -> None:
        small = sa.create_engine(engine.url, pool_size=1, max_overflow=0, pool_timeout=0.01)
        try:
            with small.connect():
                small.connect()
        finally:
            small.dispose()

    def slow(session: orm.Session, d: Data) -> None:
        session.execute(sa.text("SET LOCAL statement_timeout = 30"))
        session.execute(sa.text("SELECT pg_sleep(2), CAST(:city AS text)"), {"city": d.city})

    def select(column: str) -> Callable[[orm.Session, Data], object]:
        query = sa.text(f"SELECT {column} FROM dispatch.consignments WHERE barcode = :barcode")
        return lambda session, d: session.execute(query, {"barcode": d.id})

    works = {
        "same barcode": lambda s, d: save(s, _consignment(d), _consignment(d, order_ref=d.id)),
        "same order": lambda s, d: save(s, _consignment(d), _consignment(d, barcode=d.slug)),
        "null recipient": lambda s, d: save(s, _consignment(d, recipient=None)),
        "null city": lambda s, d: save(s, _consignment(d, city=None)),
        "unknown depot": lambda s, d: save(s, _consignment(d, depot_id=d.number)),
        "unknown courier": lambda s, d: save(s, _consignment(d, courier_id=d.number)),
        "weightless": lambda s, d: save(s, _consignment(d, grams=0)),
        "long postcode": lambda s, d: save(s, _consignment(d, postcode=f"{d.city}, {d.name}")),
        "dict as recipient": lambda s, d: save(s, _consignment(d, recipient=d.record)),
        "unknown keyword": lambda s, d: _consignment(d, phone=d.number),
        "none found": lambda s, d: s.scalars(to(d)).one(),
        "two found": two_found,
        "detached": detached,
        "stale": stale,
        "not rolled back": not_rolled_back,
        "statement timeout": slow,
        "no column eta": select("eta"),
        "no column locker_id": select("locker_id"),
    }
    return {name: in_session(work) for name, work in works.items()} | {
        "pool full": pool_full,
        "replica down": lambda d: replica.connect(),
    }


_TRACKING = """
CREATE TYPE scan_kind AS ENUM ('collected', 'sorted', 'delivered');
CREATE TABLE vans (plate text PRIMARY KEY);
CREATE TABLE rounds (id text PRIMARY KEY, plate text REFERENCES vans);
CREATE TABLE scans (
    parcel text NOT NULL, scanner text NOT NULL, kind scan_kind, place text, stop integer,
    scanned_at timestamptz, device uuid, fee numeric(6, 2), details jsonb,
    UNIQUE (parcel, scanner)
);
"""


def of_psycopg(services: Services) -> Causes:
    db = services.psycopg
    db.execute(_TRACKING)

    def scan(d: Data, times: int = 1, **changes: object) -> None:
        row = {"parcel": d.id, "scanner": f"{d.word}-{d.number % 50}", "place": d.city} | changes
        insert = f"INSERT INTO scans ({', '.join(row)}) VALUES ({', '.join(['%s'] * len(row))})"
        with db.transaction(force_rollback=True):
            for _ in range(times):
                db.execute(insert, list(row.values()))

    def retire_van(d: Data) -> None:
        plate = f"{d.word[:2].upper()} {10000 + d.number % 90000}"
        with db.transaction(force_rollback=True):
            db.execute("INSERT INTO vans VALUES (%s)", [plate])
            db.execute("INSERT INTO rounds VALUES (%s, %s)", [d.id, plate])
            db.execute("DELETE FROM vans WHERE plate = %s", [plate])

    def read_only(d: Data) -> None:
        with db.transaction(force_rollback=True):
            db.execute("SET TRANSACTION READ ONLY")
            scan(d)

    def aborted(d: Data) -> None:
        with db.transaction(force_rollback=True):
            with suppress(psycopg.IntegrityError):
                db.execute("INSERT INTO vans VALUES (NULL)")
            db.execute("SELECT * FROM scans WHERE parcel = %s", [d.id])

    def locked(d: Data) -> None:
        db.execute("INSERT INTO rounds VALUES (%s) ON CONFLICT DO NOTHING", [d.id])
        claim = "SELECT * FROM rounds WHERE id = %s FOR UPDATE NOWAIT"
        with psycopg.connect(db.info.dsn) as other:
            other.execute(claim, [d.id])
            db.execute(claim, [d.id])

    return {
        "scanned twice": lambda d: scan(d, times=2),
        "null parcel": lambda d: scan(d, parcel=None),
        "null scanner": lambda d: scan(d, scanner=None),
        "unknown van": lambda d: db.execute("INSERT INTO rounds VALUES (%s, %s)", [d.id, d.slug]),
        "van in use": retire_van,
        "unknown kind": lambda d: scan(d, kind=d.slug.replace("-", "_")),
        "text as stop": lambda d: scan(d, stop=f"{d.number % 200}{d.word[0].upper()}-{d.word}"),
        "name as device": lambda d: scan(d, device=f"{d.word}-{d.number}"),
        "day before month": lambda d: scan(
            d, scanned_at=f"{13 + d.number % 16}/{1 + d.number % 12:02}/2025 09:{d.number % 60:02}"
        ),
        "fee overflows": lambda d: scan(d, fee=10000 + d.number),
        "text as details": lambda d: scan(d, details=d.text),
        "NUL in place": lambda d: scan(d, place=f"{d.city}\0"),
        "no table lockers": lambda d: db.execute("SELECT * FROM lockers WHERE id = %s", [d.id]),
        "no table tariffs": lambda d: db.execute("SELECT * FROM tariffs WHERE id = %s", [d.id]),
        "number as parcel": lambda d: db.execute(
            "SELECT * FROM scans WHERE parcel = %s", [d.number]
        ),
        "unescaped apostrophe": lambda d: db.execute(
            f"UPDATE scans SET place = 'L'{d.word.title()}' WHERE parcel = '{d.id}'"
        ),
        "read only": read_only,
        "aborted": aborted,
        "round locked": locked,
        "no database": lambda d: psycopg.connect(db.info.dsn, dbname="tracking"),
    }
