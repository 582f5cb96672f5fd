# shellcheck shell=bash
# Drizzle: generated migrations, a second diff, and push.

use_node drizzle-orm@0.45 drizzle-kit@0.31
cat >drizzle.config.ts <<'TS'
export default { dialect: 'postgresql', schema: 'schema.ts', dbCredentials: { url: process.env.DATABASE_URL } };
TS
cat >schema.ts <<TS
$(recipe ts pgTable)

export const notes = pgTable('notes', {
  id: bigint({ mode: 'number' }).primaryKey().default(sql\`snowid_next('js53'::snowid_layout)\`),
});
TS
cat >insert.ts <<TS
import assert from 'node:assert/strict';
import { eq } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { orders } from './schema.ts';

const db = drizzle(process.env.DATABASE_URL);
$(recipe ts db.insert)
assert.deepEqual(await db.select().from(orders).where(eq(orders.id, rows[7].id)), [rows[7]]);
await db.\$client.end();
TS

expect_output 'Your SQL migration' drizzle-kit generate --custom --name snowid
echo 'CREATE EXTENSION IF NOT EXISTS snowid;' >drizzle/0000_snowid.sql
expect_output 'Your SQL migration' drizzle-kit generate
expect_output 'applied successfully' drizzle-kit migrate
expect_output 'No schema changes' drizzle-kit generate
node insert.ts
expect_bulk_insert
expect_output 'No changes detected' drizzle-kit push --verbose

new_database
expect_output 'applied successfully' drizzle-kit migrate
expect_reset

new_database
sql 'CREATE EXTENSION snowid'
expect_output 'Changes applied' drizzle-kit push
expect_output 'No changes detected' drizzle-kit push --verbose
expect_reset
