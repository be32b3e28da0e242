"""Keep each version's training table, traffic and evaluations, and let a model's jobs take turns."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "table_parts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("blob_key", sa.Text, nullable=False),
        sa.Column("blob_sha256", sa.Text, nullable=False),
        sa.Column("blob_size", sa.BigInteger, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["name", "number"], ["versions.name", "versions.number"], name="table_parts_version"),
    )
    op.create_index("table_parts_by_content", "table_parts", ["blob_sha256", "blob_key"])
    op.add_column("jobs", sa.Column("exclusive", sa.Boolean, nullable=False, server_default=sa.false()))
    for table, time, content in (("traffic", "last_at", "numbers"), ("evaluations", "created_at", "figures")):
        op.create_table(
            table,
            sa.Column("name", sa.Text, primary_key=True),
            sa.Column("number", sa.Integer, primary_key=True),
            sa.Column("id", sa.Text, primary_key=True),
            sa.Column(time, sa.Double, nullable=False),
            sa.Column(content, sa.Text, nullable=False),
            sa.ForeignKeyConstraint(["name", "number"], ["versions.name", "versions.number"], name=f"{table}_version"),
        )
