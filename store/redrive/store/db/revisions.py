"""The schema revisions that this code knows. A migration's file name starts with its revision."""

from pathlib import Path

SCRIPTS = Path(__file__).parent / "migrations"
KNOWN = sorted(path.name.partition("_")[0] for path in SCRIPTS.glob("versions/[0-9]*.py"))
TOO_OLD = "its schema is newer than this server; upgrade Redrive"
