"""Failures of psycopg, in loading meter readings and logging outages."""

import psycopg

from bench.grouping.data import Causes, Data, Services

from .meters import address, amount, pick, read_at, serial, supply_point

_SCHEMA = """
CREATE SCHEMA grid;
SET search_path = grid;
CREATE TABLE meters (serial text PRIMARY KEY, site text, last_seen timestamptz);
CREATE TABLE readings (
    serial text REFERENCES meters, taken_at timestamptz, watt_hours int,
    power_factor numeric CONSTRAINT power_factor_is_a_ratio CHECK (power_factor <= 1),
    hertz numeric CONSTRAINT hertz_near_nominal CHECK (hertz BETWEEN 45 AND 55),
    PRIMARY KEY (serial, taken_at)
);
CREATE TABLE outages (ticket text PRIMARY KEY, feeder text NOT NULL, crew uuid, report text);
CREATE TABLE settled (supply_point text, day date, kwh numeric) PARTITION BY RANGE (day);
CREATE TABLE settled_2025 PARTITION OF settled FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE feeder_loads (feeder text PRIMARY KEY, amps int);
INSERT INTO feeder_loads VALUES ('main', 0);
CREATE ROLE forecaster;
GRANT USAGE ON SCHEMA grid TO forecaster;
"""


def causes(services: Services) -> Causes:
    db = services.psycopg
    db.execute(_SCHEMA)

    def insert(table: str, **row: object) -> None:
        marks = ", ".join(f"%({column})s" for column in row)
        db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", row)

    def register(d: Data) -> None:
        db.execute(
            "INSERT INTO meters VALUES (%s, %s) ON CONFLICT DO NOTHING", [serial(d), address(d)]
        )

    def reading(d: Data, times: int = 1, **more: object) -> None:
        register(d)
        for _ in range(times):
            insert("readings", **{"serial": serial(d), "taken_at": read_at(d)} | more)

    def outage(d: Data, times: int = 1, **more: object) -> None:
        for _ in range(times):
            insert("outages", **{"ticket": d.id, "feeder": d.slug, "report": d.text} | more)

    def copied(d: Data) -> None:
        with db.cursor().copy("COPY meters (serial, site) FROM STDIN (FORMAT csv)") as copy:
            for n in range(d.number % 60):
                copy.write(f"{serial(d)}-{n},{d.city}\n")
            copy.write(f"{serial(d)}-A,{address(d)}\n")

    def under(setting: str, query: str, *values: object) -> None:
        with db.transaction():
            db.execute(f"SET LOCAL {setting}")
            db.execute(query, values)

    def load_locked(d: Data) -> None:
        with psycopg.connect(db.info.dsn) as other:
            other.execute("SELECT FROM grid.feeder_loads FOR UPDATE")
            under("lock_timeout = 5", "UPDATE feeder_loads SET amps = %s", d.number % 600)

    return {
        "reading delivered twice": lambda d: reading(d, times=2, watt_hours=d.number % 4000),
        "outage logged twice": lambda d: outage(d, times=2),
        "meter not registered": lambda d: insert("readings", serial=serial(d), taken_at=read_at(d)),
        "power factor in percent": lambda d: reading(d, power_factor=70 + d.number % 30),
        "frequency in millihertz": lambda d: reading(d, hertz=49_800 + d.number % 400),
        "watt hours outgrew integer": lambda d: reading(d, watt_hours=2**31 + d.number),
        "watt hours with separator": lambda d: reading(d, watt_hours=f"{1000 + d.number:,}"),
        "meter time as epoch": lambda d: reading(d, taken_at=f"{read_at(d).timestamp():.0f}000"),
        "outage without feeder": lambda d: outage(d, feeder=None),
        "crew by name": lambda d: outage(d, crew=d.name),
        "NUL padding in report": lambda d: outage(d, report=d.text.ljust(80, "\0")),
        "report as dict": lambda d: outage(d, report=d.record),
        "no partition for 2026": lambda d: insert(
            "settled", supply_point=supply_point(d), day=read_at(d).date(), kwh=amount(d)
        ),
        "no table of tamper alerts": lambda d: insert("tamper_alerts", serial=serial(d)),
        "no table of voltage dips": lambda d: insert("voltage_dips", serial=serial(d)),
        "site not quoted in CSV": copied,
        "forecaster may not read": lambda d: under(
            "ROLE forecaster", "SELECT sum(watt_hours) FROM readings WHERE serial = %s", serial(d)
        ),
        "writing to a read-only server": lambda d: under(
            "transaction_read_only = on",
            pick(
                d,
                "UPDATE meters SET last_seen = now() WHERE serial = %s",
                "INSERT INTO meters (serial) VALUES (%s)",
            ),
            serial(d),
        ),
        "feeder load locked": load_locked,
        "no history database": lambda d: psycopg.connect(db.info.dsn, dbname="history"),
    }
