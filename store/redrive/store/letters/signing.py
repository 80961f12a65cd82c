"""Preview tokens: facts that only this database's servers could have written."""

import base64
import hmac
import json
from typing import Any

from sqlalchemy import select

from redrive.store.db.database import Transaction
from redrive.store.db.schema import installation
from redrive.store.errors import InvalidArgument


def sign(tx: Transaction, facts: dict[str, Any], purpose: str = "") -> str:
    body = base64.urlsafe_b64encode(json.dumps(facts).encode()).decode()
    return f"{body}.{_signature(tx, purpose + body)}"


def read(tx: Transaction, token: str, made_by: str, purpose: str = "") -> dict[str, Any]:
    body, _, signature = token.partition(".")
    if ":" in body or not hmac.compare_digest(
        signature.encode(), _signature(tx, purpose + body).encode()
    ):
        raise InvalidArgument("preview_token", f"is not one that {made_by} returned here")
    facts: dict[str, Any] = json.loads(base64.urlsafe_b64decode(body))
    return facts


def _signature(tx: Transaction, text: str) -> str:
    secret = tx.execute(select(installation.c.secret)).scalar_one()
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()[:32]
