# shellcheck shell=bash disable=SC2154 # check-clients sets the variables
# Rails: a migration, the schema file, a test database with fixtures, and a reset.

# An older Debian's Rails has no generated columns, so unpack the stable release's.
system=$tools/rails
if [[ ! -d $system ]]; then
	require_packages mmdebstrap
	mkdir -p "$tools"
	as_root mmdebstrap --quiet --variant=extract \
		--include=ruby-railties,ruby-activerecord,ruby-pg,tzdata stable "$system"
	as_root chown -R "$EUID" "$system"
	ln -s usr/lib usr/lib64 "$system"
fi
rm -rf "$system/shop"
mkdir -p "$system"/shop/{app/models,config/initializers,db/migrate,test/fixtures}
cd "$system/shop" || exit

ruby() {
	as_root chroot --userspec "$EUID" "$system" /usr/bin/ruby -C /shop "$@"
}
rails() {
	ruby -e 'APP_PATH = "/shop/config/application"; require "rails/commands"' "$@"
}

touch config.ru
cat >config/application.rb <<'RUBY'
require "rails"
require "active_record/railtie"

class Shop < Rails::Application
  config.load_defaults Rails::VERSION::STRING.to_f
  config.eager_load = false
end
RUBY
echo 'require_relative "application"; Rails.application.initialize!' >config/environment.rb
echo 'require_relative "config/application"; Rails.application.load_tasks' >Rakefile
cat >config/database.yml <<YAML
development: { url: "$DATABASE_URL" }
test: { url: "${DATABASE_URL}_test" }
YAML
unset DATABASE_URL
recipe ruby create_table >db/migrate/20260101000000_create_orders.rb
recipe ruby 'class Order ' >app/models/order.rb
recipe ruby on_load >config/initializers/snowid.rb

rails db:create db:migrate
ruby -r ./config/environment - <<RUBY
puts Rails.version
$(recipe ruby insert_all)
raise "wrong IDs" unless ids == Order.order(:id).ids
order = Order.create!(item: "skis")
raise "not found" unless Order.where(created_at: order.created_at..).find(order.id)
RUBY
expect_bulk_insert

rails db:test:prepare
echo 'skis: { item: skis }' >test/fixtures/orders.yml
ruby - <<'RUBY'
ENV["RAILS_ENV"] = "test"
require "./config/environment"
require "active_record/fixtures"
ActiveRecord::FixtureSet.create_fixtures("test/fixtures", "orders")
raise "no ID" unless Order.create!.id > 2**53 && Order.count == 2
RUBY

cp db/schema.rb migrated.rb
rails db:reset db:schema:dump
diff migrated.rb db/schema.rb
expect_reset
rails db:truncate_all
expect_reset
rails db:rollback
