# shellcheck shell=bash disable=SC2154 # check-clients sets the variables
# The test vectors of public IDs, with Java's own AES and with the code for Node.js and Python.

command -v java >/dev/null || require_packages default-jdk-headless
use_node
use_python

# Each line is ID|key|prefix|token.
grep -P '^\| \d+ \|' "$root/docs/public-ids.md" | tr -d '` ' | cut -d '|' -f 2-5 >vectors
wc -l vectors
sql 'CREATE EXTENSION snowid'
sql "SELECT *, snowid_to_public(id, key, prefix)
	FROM (SELECT (hashint8extended(n, 0) & 9223372036854775807) >> n % 63, gen_random_uuid(), left(md5(''), n % 33)
	      FROM generate_series(1, 1000) n) s (id, key, prefix)" >>vectors

cat >Vectors.java <<'JAVA'
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.security.MessageDigest;
import java.util.HexFormat;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

class Vectors {
    public static void main(String[] arguments) throws Exception {
        for (var line : Files.readAllLines(Path.of("vectors"))) {
            var field = line.split("\\|");
            var aes = Cipher.getInstance("AES/ECB/NoPadding", "SunJCE");
            aes.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(HexFormat.of().parseHex(field[1].replace("-", "")), "AES"));
            var tag = MessageDigest.getInstance("SHA-256").digest(field[2].getBytes());
            var block = ByteBuffer.allocate(16).putLong(Long.parseLong(field[0])).put(tag, 0, 8);
            var number = BigInteger.ZERO;
            for (int c : field[3].substring(field[3].length() - 22).toCharArray())
                number = number.multiply(BigInteger.valueOf(62))
                    .add(BigInteger.valueOf(c >= 'a' ? c - 'a' + 36 : Character.digit(c, 36)));
            assert number.equals(new BigInteger(1, aes.doFinal(block.array()))) : line;
        }
    }
}
JAVA
java -ea Vectors.java

# Under the first vector's key: ID 1 plus 2^128, ID -1, and other text.
refused='["ord_FWgwP4jRJFtGvKnbNMg36J", "ord_3u5xmCqAOUdnpeC61WvGNU", "7jcuBoNLpa7WlXeoUFQLUB", "ord_!", ""]'
key=$(head -n 1 vectors | cut -d '|' -f 2)

node --input-type module <<JS
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
$(page=public-ids.md recipe js)

for (const line of readFileSync('vectors', 'utf8').trim().split('\n')) {
  const [id, key, prefix, token] = line.split('|');
  assert.equal(toPublic(id, key, prefix), token);
  assert.equal(fromPublic(token + ' ', key, prefix), BigInt(id));
}
for (const token of $refused) assert.equal(fromPublic(token, '$key', 'ord'), null);
JS

python - <<PYTHON
$(page=public-ids.md recipe python)

for line in open("vectors"):
    id, key, prefix, token = line.split("|")
    assert to_public(int(id), key, prefix) == token.strip(), line
    assert from_public(token, key, prefix) == int(id), line
assert all(from_public(token, "$key", "ord") is None for token in $refused)
PYTHON
