# shellcheck shell=bash
# node-postgres, and what JSON does to an ID.

use_node
sql "CREATE EXTENSION snowid; $(recipe sql notes)"
recipe js >recipes.js
node recipes.js
