"""The console's sign-ins, and the forms that it has already acted on."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "redrive_sign_ins",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("token_digest", NAME, nullable=False),
        sa.Column("sealed_token", sa.LargeBinary(), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "redrive_submissions",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("submitted_at", sa.BigInteger(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True)),
    )
