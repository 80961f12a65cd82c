"""Failures of SQLAlchemy, in keeping the catalogue of shows in PostgreSQL."""

import enum
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy import orm

from bench.grouping.data import Causes, Data, Services

from .episodes import audio_path, published, title

Row = TypeVar("Row")


class Base(orm.DeclarativeBase):
    metadata = sa.MetaData(schema="catalogue")


class Stage(enum.Enum):
    draft = 1
    live = 2


class Show(Base):
    __tablename__ = "shows"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    slug: orm.Mapped[str | None] = orm.mapped_column(unique=True)
    feed_url: orm.Mapped[str | None] = orm.mapped_column(unique=True)
    name: orm.Mapped[str]
    episodes: orm.Mapped[list["Episode"]] = orm.relationship(passive_deletes="all")


class Host(Base):
    __tablename__ = "hosts"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)


class Episode(Base):
    __tablename__ = "episodes"
    __table_args__ = (
        sa.UniqueConstraint("show_id", "guid"),
        sa.CheckConstraint("seconds > 0", name="has_length"),
    )
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    show_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey(Show.id))
    host_id: orm.Mapped[int | None] = orm.mapped_column(sa.ForeignKey(Host.id))
    guid: orm.Mapped[str]
    title: orm.Mapped[str]
    credits: orm.Mapped[str | None] = orm.mapped_column(sa.String(80))
    audio: orm.Mapped[str]
    seconds: orm.Mapped[int]
    size: orm.Mapped[int | None]
    stage: orm.Mapped[Stage | None]
    published_at: orm.Mapped[datetime]
    version: orm.Mapped[int] = orm.mapped_column()
    __mapper_args__ = {"version_id_col": version}  # noqa: RUF012


class Clip(Base):
    """Its migration has not run."""

    __tablename__ = "clips"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    caption: orm.Mapped[str]


def _save(session: orm.Session, row: Row) -> Row:
    session.add(row)
    session.flush()
    return row


def _show(session: orm.Session, d: Data, **more: object) -> Show:
    return _save(session, Show(name=d.text.title(), **more))


def _episode(session: orm.Session, d: Data, **changes: object) -> Episode:
    fields = {
        "show_id": _show(session, d).id,
        "guid": d.id,
        "title": title(d),
        "audio": audio_path(d),
        "seconds": 1 + d.number % 7200,
        "published_at": published(d),
    }
    return _save(session, Episode(**fields | changes))


def _imported_twice(session: orm.Session, d: Data) -> None:
    _episode(session, d, show_id=_episode(session, d).show_id)


def _show_deleted_first(session: orm.Session, d: Data) -> None:
    session.execute(sa.delete(Show).filter_by(id=_episode(session, d).show_id))


def _namesakes(session: orm.Session, d: Data) -> None:
    _show(session, d)
    session.scalars(sa.select(Show).filter_by(name=_show(session, d).name)).one()


def _edited_meanwhile(session: orm.Session, d: Data) -> None:
    episode = _episode(session, d)
    session.connection().execute(sa.update(Episode).filter_by(id=episode.id).values(version=2))
    episode.credits = d.text
    session.flush()


def _used_after_close(session: orm.Session, d: Data) -> object:
    show = _show(session, d)
    session.close()
    return show.episodes


_JOBS: dict[str, Callable[[orm.Session, Data], object]] = {
    "slug taken": lambda s, d: [_show(s, d, slug=d.slug) for _ in range(2)],
    "feed taken": lambda s, d: [
        _show(s, d, feed_url=f"https://{d.word}.example/{d.slug}/feed.xml") for _ in range(2)
    ],
    "episode imported twice": _imported_twice,
    "show is gone": lambda s, d: _episode(s, d, show_id=10_000 + d.number),
    "host is gone": lambda s, d: _episode(s, d, host_id=d.number),
    "show deleted before its episodes": _show_deleted_first,
    "no publication date": lambda s, d: _episode(s, d, published_at=None),
    "no audio": lambda s, d: _episode(s, d, audio=None),
    "no length": lambda s, d: _episode(s, d, seconds=0),
    "credits too long": lambda s, d: _episode(s, d, credits=f"Mixed by {d.name} in {d.city}. " * 4),
    "master over 2 GB": lambda s, d: _episode(s, d, size=2**31 + d.number),
    "new stage": lambda s, d: _episode(s, d, stage="scheduled"),
    "title as feed node": lambda s, d: _episode(s, d, title={"#text": title(d), "@lang": "en"}),
    "renamed attribute": lambda s, d: _episode(s, d, summary=d.text),
    "clips not migrated": lambda s, d: _save(s, Clip(caption=title(d))),
    "no such episode": lambda s, d: s.scalars(sa.select(Episode).filter_by(guid=d.id)).one(),
    "shows share a name": _namesakes,
    "episode edited meanwhile": _edited_meanwhile,
    "show used after close": _used_after_close,
}


def causes(services: Services) -> Causes:
    engine = services.postgres
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateSchema("catalogue"))
        Base.metadata.create_all(connection)
        connection.execute(sa.text("DROP TABLE catalogue.clips"))

    def run(job: Callable[[orm.Session, Data], object], d: Data) -> None:
        # Never committed, so no job meets the rows of another.
        with orm.Session(engine) as session:
            job(session, d)

    def pool_exhausted(d: Data) -> None:
        small = sa.create_engine(engine.url, pool_size=1, max_overflow=0, pool_timeout=0.01)
        try:
            with small.connect(), orm.Session(small) as session:
                _show(session, d)
        finally:
            small.dispose()

    jobs: Causes = {name: partial(run, job) for name, job in _JOBS.items()}
    return jobs | {"pool exhausted": pool_exhausted}
