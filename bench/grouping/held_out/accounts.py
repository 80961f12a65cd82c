"""Failures of SQLAlchemy, in keeping accounts and bills in PostgreSQL."""

import enum
from collections.abc import Callable
from decimal import Decimal
from functools import partial

import sqlalchemy as sa
from sqlalchemy import orm

from bench.grouping.data import Causes, Data, Services

from .meters import address, amount, pick, read_at, supply_point


class Base(orm.DeclarativeBase):
    metadata = sa.MetaData(schema="billing")


class Method(enum.Enum):
    direct_debit = 1
    card = 2


class Account(Base):
    __tablename__ = "accounts"
    id: orm.Mapped[str] = orm.mapped_column(primary_key=True)
    holder: orm.Mapped[str]
    address: orm.Mapped[str]
    email: orm.Mapped[str | None] = orm.mapped_column(unique=True)
    supply_point: orm.Mapped[str | None] = orm.mapped_column(unique=True)
    phone: orm.Mapped[str | None] = orm.mapped_column(sa.String(11))
    method: orm.Mapped[Method | None]
    paperless: orm.Mapped[bool | None]
    version: orm.Mapped[int] = orm.mapped_column()
    bills: orm.Mapped[list["Bill"]] = orm.relationship()
    __mapper_args__ = {"version_id_col": version}  # noqa: RUF012


class Tariff(Base):
    __tablename__ = "tariffs"
    code: orm.Mapped[str] = orm.mapped_column(primary_key=True)


class Bill(Base):
    __tablename__ = "bills"
    __table_args__ = (sa.CheckConstraint("total >= 0", name="bill_is_not_a_credit"),)
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    account_id: orm.Mapped[str | None] = orm.mapped_column(sa.ForeignKey(Account.id))
    tariff_code: orm.Mapped[str | None] = orm.mapped_column(sa.ForeignKey(Tariff.code))
    period: orm.Mapped[str]
    total: orm.Mapped[Decimal] = orm.mapped_column(sa.Numeric(9, 2))


def _account(session: orm.Session, d: Data, **more: object) -> Account:
    account = Account(**{"id": d.id, "holder": d.name, "address": address(d)} | more)
    session.add(account)
    session.flush()
    return account


def _bill(session: orm.Session, d: Data, **more: object) -> None:
    session.add(Bill(**{"period": f"{read_at(d):%Y-%m}", "total": amount(d)} | more))
    session.flush()


def _shared(session: orm.Session, d: Data, **same: object) -> None:
    _account(session, d, id=d.id[::-1], **same)
    _account(session, d, **same)


def _erased_with_bills(session: orm.Session, d: Data) -> None:
    _bill(session, d, account_id=_account(session, d).id)
    session.execute(sa.delete(Account).where(Account.id == d.id))


def _billed_twice(session: orm.Session, d: Data) -> None:
    account = _account(session, d)
    _bill(session, d, account_id=account.id)
    _bill(session, d, account_id=account.id)
    session.scalars(sa.select(Bill).where(Bill.account_id == d.id)).one_or_none()


def _changed_meanwhile(session: orm.Session, d: Data) -> None:
    account = _account(session, d)
    session.connection().execute(sa.update(Account).where(Account.id == d.id).values(version=2))
    account.email = d.email
    session.flush()


def _bills_after_close(session: orm.Session, d: Data) -> object:
    account = _account(session, d)
    session.expunge_all()
    return account.bills


def _no_connection_left(engine: sa.Engine, d: Data) -> None:
    small = sa.create_engine(engine.url, pool_size=1, max_overflow=0, pool_timeout=0.01)
    try:
        with small.connect(), orm.Session(small) as session:
            session.get(Account, d.id)
    finally:
        small.dispose()


def causes(services: Services) -> Causes:
    engine = services.postgres
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateSchema("billing"))
        Base.metadata.create_all(connection)

    def rolled_back(job: Callable[[orm.Session, Data], object], d: Data) -> object:
        with orm.Session(engine) as session:
            return job(session, d)

    jobs: dict[str, Callable[[orm.Session, Data], object]] = {
        "email on two accounts": lambda s, d: _shared(s, d, email=d.email),
        "supply point on two accounts": lambda s, d: _shared(s, d, supply_point=supply_point(d)),
        "account without holder": lambda s, d: _account(s, d, holder=None, email=d.email),
        "account without address": lambda s, d: _account(s, d, address=None, email=d.email),
        "phone with country code": lambda s, d: _account(s, d, phone=f"+44 {supply_point(d)[3:]}"),
        "prepayment is no method": lambda s, d: _account(s, d, method="prepayment"),
        "paperless as text": lambda s, d: _account(s, d, paperless=pick(d, "Y", "N", "yes", "no")),
        "field renamed from surname": lambda s, d: _account(s, d, surname=d.name.split()[1]),
        "bill before its account": lambda s, d: _bill(s, d, account_id=d.id),
        "tariffs not loaded": lambda s, d: _bill(s, d, tariff_code=f"{d.word.upper()}-12M"),
        "credit as a bill": lambda s, d: _bill(s, d, total=-amount(d)),
        "account erased with bills": _erased_with_bills,
        "email of no account": lambda s, d: s.scalars(
            sa.select(Account).where(Account.email == d.email)
        ).one(),
        "period billed twice": _billed_twice,
        "account changed meanwhile": _changed_meanwhile,
        "bills read after close": _bills_after_close,
        "VAT column not migrated": lambda s, d: s.execute(
            sa.text("SELECT total, vat_rate FROM billing.bills WHERE account_id = :id"),
            {"id": d.id},
        ),
        "due column not migrated": lambda s, d: s.execute(
            sa.text("SELECT total, due_on FROM billing.bills WHERE account_id = :id"), {"id": d.id}
        ),
        "period not bound": lambda s, d: s.execute(
            sa.text("SELECT total FROM billing.bills WHERE account_id = :id AND period = :period"),
            {"id": d.id},
        ),
    }
    return {name: partial(rolled_back, job) for name, job in jobs.items()} | {
        "pool too small": partial(_no_connection_left, engine)
    }
