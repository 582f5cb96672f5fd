/*
 * public_cipher.h
 *		An ID as one encrypted block, bound to a prefix.
 */
#ifndef SNOWID_PUBLIC_CIPHER_H
#define SNOWID_PUBLIC_CIPHER_H

#include "utils/uuid.h"

#define MAX_PREFIX_LENGTH 32

/* A key and a prefix, made ready for one direction. */
typedef struct PublicCipher PublicCipher;

/* One AES block: a big-endian number, so its words are big-endian too. */
typedef union CipherBlock
{
	uint8 bytes[16];
	uint32 words[4];
	uint64 halves[2];
} CipherBlock;

/* Raises an error for a bad prefix.  The result lasts until the next call. */
extern const char *snowid_prefix_fault(const char *prefix, int length);
extern const PublicCipher *
snowid_public_cipher(const pg_uuid_t *key, const text *prefix, bool encrypts);

extern void snowid_encrypt_id(const PublicCipher *cipher, int64 id,
							  CipherBlock *block);

/* False unless snowid_encrypt_id() made the block with that key and prefix. */
extern bool snowid_decrypt_id(const PublicCipher *cipher,
							  const CipherBlock *block, int64 *id);

#endif
