# shellcheck shell=bash disable=SC2154 # check-clients sets the variables
# Django: migrations, a test database, a flush, a converted AutoField, and converting and
# reverting a whole project with auth and admin.

from_conda "$client" python "django=${django:-6.0}" psycopg=3
export DJANGO_SETTINGS_MODULE=settings PYTHONPATH=$PWD
django-admin --version

cat >settings.py <<PYTHON
SECRET_KEY = "unused"
INSTALLED_APPS = ["shop"] + ["django.contrib." + app for app in "admin auth contenttypes sessions messages".split()]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware",
              "django.contrib.auth.middleware.AuthenticationMiddleware",
              "django.contrib.messages.middleware.MessageMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True, "OPTIONS": {
    "context_processors": ["django.template.context_processors.request", "django.contrib.auth.context_processors.auth",
                           "django.contrib.messages.context_processors.messages"]}}]
ROOT_URLCONF, STATIC_URL, ALLOWED_HOSTS = "urls", "/static/", ["testserver"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "$PGDATABASE"}}
PYTHON
cat >urls.py <<'PYTHON'
from django.contrib import admin
from django.urls import path
from shop.models import Note

admin.site.register(Note)
urlpatterns = [path("admin/", admin.site.urls)]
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

django-admin dumpdata shop -v 0 -o rows.json
django-admin flush --no-input
expect_reset shop_order
django-admin loaddata rows.json

# use_admin NAME: a new user is found, and adds and changes a note through the admin's pages.
use_admin() {
	django-admin shell -v 0 <<PYTHON
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User
from django.test import Client
from shop.models import Customer, Note, Order

user = User.objects.get(id=User.objects.create_superuser("$1").id)
user.groups.add(Group.objects.create(name="$1"))
browser = Client()
browser.force_login(user)
order = Order.objects.get(id=Order.objects.create(item="skis").id)
form = {"order": order.id, "customer": Customer.objects.create().id}
assert browser.post("/admin/shop/note/add/", form).status_code == 302
note = Note.objects.get(order=order)
assert note.id > 2**53 and order.created_at
assert browser.post(f"/admin/shop/note/{note.id}/change/", form).status_code == 302
assert [entry.get_edited_object() for entry in LogEntry.objects.filter(user=user)] == [note, note]
PYTHON
}

# Django's own keys are 32 bits wide in its models, so the conversion must ask.
refusal=$(sql "SELECT snowid_convert_schema('public')" 2>&1) && die "$client: the conversion did not ask"
grep -q 'Put auth_user.id in widen or in leave' <<<"$refusal" || die "$client: $refusal"
sql "SET client_min_messages = warning; BEGIN; $(grep '^SELECT .*leave =>' <<<"$refusal") ROLLBACK"
sql "SET client_min_messages = warning; $(page=migration.md recipe 'sql no-run' auth_%)"
use_admin converted

# A new model needs a content type and permissions, which migrate looks up by their keys.
printf '\nclass Label(models.Model):\n    pass\n' >>shop/models.py
django-admin makemigrations -v 0
django-admin migrate -v 0

sql "SET client_min_messages = warning; SELECT snowid_revert_schema('public'); DROP EXTENSION snowid"
use_admin reverted
