# shellcheck shell=bash disable=SC2154 # check-clients sets the variables
# Django: migrations, a test database, a flush, and a converted AutoField.

from_conda "$client" python "django=${django:-6.0}" psycopg=3
export DJANGO_SETTINGS_MODULE=settings PYTHONPATH=$PWD
django-admin --version

cat >settings.py <<PYTHON
SECRET_KEY = "unused"
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "$PGDATABASE"}}
PYTHON
mkdir -p shop/migrations
touch shop/__init__.py shop/migrations/__init__.py
recipe python CreateExtension >shop/migrations/0001_snowid.py
cat >shop/models.py <<PYTHON
$(recipe python models.Model)

class Customer(models.Model):
    id = models.AutoField(primary_key=True)

class Note(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    customer = models.ForeignKey(Customer, models.CASCADE)
PYTHON
django-admin makemigrations -v 0 -n tables
django-admin migrate -v 0
django-admin makemigrations --check

django-admin shell -v 0 <<PYTHON
$(recipe python bulk_create\()
assert [order.id for order in orders] == list(Order.objects.order_by("id").values_list("id", flat=True))
Note.objects.create(order=orders[0], customer=Customer.objects.create())
PYTHON
expect_bulk_insert shop_order

cat >shop/migrations/0003_convert.py <<PYTHON
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("shop", "0002_tables")]
$(recipe python RunSQL | sed 's/^/    /')
PYTHON
django-admin migrate -v 0
django-admin shell -v 0 -c 'assert not Customer.objects.filter(id=Customer.objects.create().id), "AutoField works"'
sed -i s/models.AutoField/models.BigAutoField/ shop/models.py
django-admin makemigrations --check

cat >shop/tests.py <<'PYTHON'
from django.test import TransactionTestCase
from shop.models import Customer, Note, Order

class Keys(TransactionTestCase):
    def test_keys(self):
        order = Order.objects.create(item="skis")
        customer = Customer.objects.create()
        Note.objects.create(order=order, customer=customer)
        self.assertGreater(min(order.id, customer.id), 2**53)
        self.assertEqual(Order.objects.get(created_at__gte=order.created_at), order)
        self.assertEqual(Note.objects.get(customer=customer.id).customer, customer)
PYTHON
expect_output 'Ran 1 test' django-admin test shop

django-admin dumpdata -v 0 -o rows.json
django-admin flush --no-input
expect_reset shop_order
django-admin loaddata rows.json
