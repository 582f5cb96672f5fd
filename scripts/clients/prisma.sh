# shellcheck shell=bash
# Prisma: a planned migration, verification, a second plan, and new databases.

# These hold the ORM's commands.  The package "prisma" adds those of a hosting service.
use_node @prisma/orm-postgres@8.0 @prisma/orm-toolchain@8.0 @prisma/cli-engine@0.12
echo 'import { runOrmBin } from "@prisma/orm-toolchain/cli"; await runOrmBin();' >cli.js
prisma() {
	XDG_CONFIG_HOME=$PWD/config node cli.js "$@" --format human --no-interactive
}

cat >prisma.config.ts <<'TS'
import { definePrismaConfig } from '@prisma/cli-engine';
import { defineConfig } from '@prisma/orm-postgres/config';

export default definePrismaConfig({
  orm: defineConfig({ contract: './contract.prisma', db: { connection: process.env.DATABASE_URL } }),
});
TS
cat >contract.prisma <<PRISMA
// use prisma-8

capabilities {
  +postgres15
  +postgresDriver
}

$(recipe prisma 'extension snowid')

model Note {
  id BigInt @id @default(sql\`snowid_next('js53'::snowid_layout)\`)
}
PRISMA
prisma contract emit -q
prisma migration plan -q --name tables
OPERATION=$(recipe ts rawSql) perl -pi -e 's/^import \{ Migration,/$& rawSql,/; s/^ *\];$/$ENV{OPERATION}$&/' \
	migrations/app/*/migration.ts
node migrations/app/*/migration.ts
prisma db migrate -q

node --input-type module <<JS
import assert from 'node:assert/strict';
import postgres from '@prisma/orm-postgres/runtime';
import { contractFromJson } from '@prisma/orm-postgres/static';
import json from './contract.json' with { type: 'json' };

const db = postgres({ contract: contractFromJson(json), url: process.env.DATABASE_URL });
$(recipe ts createAll)
assert.equal(typeof orders[7].id, 'bigint');
assert.deepEqual(await db.orm.public.Order.where({ id: orders[7].id }).first(), orders[7]);
await db.close();
JS
expect_bulk_insert
prisma db verify -q --strict
expect_output 'No changes' prisma migration plan

new_database
prisma db migrate -q
prisma db verify -q --strict
expect_reset
