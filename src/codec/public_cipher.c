/*
 * public_cipher.c
 *		An ID as one encrypted block, bound to a prefix.
 *
 * The block is the ID, big-endian, and then a tag: the first 8 bytes of the
 * prefix's SHA-256.  AES-128 permutes whole blocks, so one that was not made
 * with the same key and prefix decrypts to the right tag once in 2^64 tries.
 *
 * Expanding a key and hashing a prefix cost many times what a block does, so
 * the backend keeps its latest ciphers.  fn_extra would not do: it is lost
 * with each statement, and the arguments may change from row to row.
 *
 * No message here may show the key, nor the prefix, which a caller who mixes
 * up the arguments may have set to a key.
 */
#include "postgres.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "port/pg_bswap.h"

#include "base/compat.h"
#include "codec/public_cipher.h"

#define CACHED_CIPHERS 16

struct PublicCipher
{
	bool ready; /* the context holds this key */
	uint64 key[2];
	EVP_CIPHER_CTX *context;
	int prefix_length;
	char prefix[MAX_PREFIX_LENGTH];
	uint64 tag;
};

typedef struct CipherCache
{
	PublicCipher ciphers[CACHED_CIPHERS];
	uint32 misses;
} CipherCache;

static void
require_openssl(bool succeeded)
{
	const char *reason;

	if (likely(succeeded))
		return;

	/* An error left in the queue would confuse the connection's TLS. */
	reason = ERR_reason_error_string(ERR_get_error());
	ERR_clear_error();
	ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
			errmsg("could not compute a public ID: %s",
				   reason ? reason : "OpenSSL failed"),
			errhint("The server's OpenSSL configuration must allow AES-128-ECB and SHA-256."));
}

/* NULL if there is nothing wrong with it. */
const char *
snowid_prefix_fault(const char *prefix, int length)
{
	for (int i = 0; i < length; i++)
	{
		char c = prefix[i];

		if (i == MAX_PREFIX_LENGTH)
			return "It is too long.";
		if (c >= 'A' && c <= 'Z')
			return psprintf("Character %d is in upper case.", i + 1);
		if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') && c != '_')
			return psprintf("Character %d is not allowed.", i + 1);
	}
	return NULL;
}

static inline bool
has_prefix(const PublicCipher *cipher, const char *prefix, int length)
{
	return cipher->ready && cipher->prefix_length == length &&
		   memcmp(cipher->prefix, prefix, length) == 0;
}

/* Remakes a cipher, keeping the parts that still serve. */
static void
prepare(PublicCipher *cipher, const uint64 *key, const char *prefix, int length,
		bool encrypts)
{
	const EVP_CIPHER *algorithm = cipher->ready ? NULL : EVP_aes_128_ecb();
	bool same_prefix = has_prefix(cipher, prefix, length);
	const char *fault = snowid_prefix_fault(prefix, length);

	if (fault != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid prefix for a public ID"),
				errdetail_internal("%s", fault),
				errhint("A prefix has up to %d of a-z, 0-9 and \"_\", such as 'ord'.",
						MAX_PREFIX_LENGTH));
	cipher->ready = false;

	if (!same_prefix)
	{
		uint8 digest[SHA256_DIGEST_LENGTH];

		require_openssl(SHA256((const uint8 *) prefix, length, digest) != NULL);
		memcpy(&cipher->tag, digest, sizeof(cipher->tag));
		memcpy(cipher->prefix, prefix, length);
		cipher->prefix_length = length;
	}

	if (cipher->context == NULL)
		cipher->context = EVP_CIPHER_CTX_new();
	require_openssl(cipher->context != NULL &&
					EVP_CipherInit_ex(cipher->context, algorithm, NULL,
									  (const uint8 *) key, NULL, encrypts));
	memcpy(cipher->key, key, sizeof(cipher->key));
	cipher->ready = true;
}

const PublicCipher *
snowid_public_cipher(const pg_uuid_t *key, const text *prefix, bool encrypts)
{
	static CipherCache caches[2];
	CipherCache *cache = &caches[encrypts];
	const char *characters = VARDATA_ANY(prefix);
	int length = (int) VARSIZE_ANY_EXHDR(prefix);
	PublicCipher *cipher;
	uint64 words[2];

	memcpy(words, key->data, UUID_LEN);
	for (int i = 0; i < CACHED_CIPHERS; i++)
	{
		cipher = &cache->ciphers[i];

		/* Not memcmp(), whose time could tell how much of a guess is right. */
		if (((cipher->key[0] ^ words[0]) | (cipher->key[1] ^ words[1])) == 0 &&
			has_prefix(cipher, characters, length))
			return cipher;
	}

	cipher = &cache->ciphers[cache->misses++ % CACHED_CIPHERS];
	prepare(cipher, words, characters, length, encrypts);
	return cipher;
}

static inline void
permute(const PublicCipher *cipher, const CipherBlock *in, CipherBlock *out)
{
	require_openssl(EVP_Cipher(cipher->context, out->bytes, in->bytes,
							   sizeof(CipherBlock)) > 0);
}

void
snowid_encrypt_id(const PublicCipher *cipher, int64 id, CipherBlock *block)
{
	CipherBlock plain = {.halves = {pg_hton64(id), cipher->tag}};

	permute(cipher, &plain, block);
}

bool
snowid_decrypt_id(const PublicCipher *cipher, const CipherBlock *block,
				  int64 *id)
{
	CipherBlock plain;

	permute(cipher, block, &plain);
	*id = (int64) pg_ntoh64(plain.halves[0]);
	return plain.halves[1] == cipher->tag && *id >= 0;
}
