# shellcheck shell=bash
# SQLAlchemy with Alembic: a generated revision, a second diff, a downgrade and create_all().

use_python
export PYTHONPATH=$PWD
python -c 'import alembic, sqlalchemy; print(sqlalchemy.__version__, alembic.__version__)'

cat >shop.py <<PYTHON
$(recipe python DeclarativeBase)

from sqlalchemy import create_engine, insert, select, text
from sqlalchemy.orm import Session

class Note(Base):
    __tablename__ = "notes"
    id = mapped_column(BigInteger, primary_key=True, server_default=text("snowid_next('js53'::snowid_layout)"))

engine = create_engine("postgresql+psycopg://")
PYTHON

alembic -q init migrations >/dev/null
sed -i -e 's|^sqlalchemy.url = .*|sqlalchemy.url = postgresql+psycopg://|' -e s/INFO/WARNING/ alembic.ini
sed -i -e 's/^target_metadata = None/import shop; target_metadata = shop.Base.metadata/' \
	-e 's/connection=connection,/& compare_server_default=True,/' migrations/env.py
alembic -q revision --autogenerate -m tables
sed -i "0,/^    op\./s//    $(recipe python op.execute)\n&/" migrations/versions/*.py
alembic -q upgrade head

python - <<PYTHON
from shop import *

with Session(engine) as session, session.begin():
$(recipe python add_all | sed 's/^/    /')
    assert [order.id for order in orders] == session.scalars(select(Order.id).order_by(Order.id)).all()
    assert session.scalar(select(func.snowid_next("js53"))) < 2**53
PYTHON
expect_bulk_insert
alembic -q check

alembic -q downgrade base
alembic -q upgrade head
expect_reset

# As a test suite makes its tables.
new_database
sql 'CREATE EXTENSION snowid'
python - <<PYTHON
from shop import *

Base.metadata.create_all(engine)
with Session(engine) as session, session.begin():
    $(recipe python returning)
PYTHON
expect_bulk_insert
python - <<'PYTHON'
from shop import *

Base.metadata.drop_all(engine)
Base.metadata.create_all(engine)
PYTHON
expect_reset
