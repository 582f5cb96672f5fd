# shellcheck shell=bash
# TypeORM: a generated migration, a second diff, schema:drop and synchronize(true).

use_node typeorm@1.1 typescript@5
cat >shop.ts <<TS
$(recipe ts @Entity)

@Entity('notes')
class Note {
  @PrimaryColumn('bigint', { default: () => "snowid_next('js53')" })
  id!: string;
}

import { DataSource } from 'typeorm';

export const dataSource = new DataSource({
  type: 'postgres', url: '$DATABASE_URL', entities: [Order, Note], migrations: ['*-tables.js'],
});
TS
tsc --noCheck --experimentalDecorators --target es2022 --module nodenext shop.ts

# with_orm: runs the code on standard input.
with_orm() {
	node --input-type module <<JS
import assert from 'node:assert/strict';
import { dataSource, Order } from './shop.js';

await dataSource.initialize();
$(cat)
await dataSource.destroy();
JS
}

expect_output 'generated successfully' typeorm -d shop.js migration:generate --outputJs --esm tables
sed -i "/async up(/a $(recipe ts queryRunner)" ./*-tables.js
expect_output 'executed successfully' typeorm -d shop.js migration:run

with_orm <<JS
$(recipe ts getRepository)
assert.deepEqual({ ...await dataSource.manager.findOneBy(Order, { id: orders[7].id }) }, orders[7]);
JS
expect_bulk_insert
expect_output 'up to date' typeorm -d shop.js schema:log

expect_output 'successfully dropped' typeorm -d shop.js schema:drop
expect_output 'executed successfully' typeorm -d shop.js migration:run
expect_reset

with_orm <<<'await dataSource.synchronize(true);'
expect_output 'up to date' typeorm -d shop.js schema:log
expect_reset
