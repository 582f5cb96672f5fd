/*
 * slow_sync.c
 *		Preload this into a server to give it a slow disk.
 *
 * The file that SLOW_SYNC_FILE names holds how many milliseconds each sync
 * takes.  It is read during the sync, so lowering it frees a sync that hangs.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_NAP_MS 50

static long
delay_ms(void)
{
	const char *path = getenv("SLOW_SYNC_FILE");
	FILE *file = path != NULL ? fopen(path, "r") : NULL;
	char text[32] = {0};

	if (file == NULL)
		return 0;
	if (fgets(text, sizeof(text), file) == NULL)
		text[0] = '\0';
	(void) fclose(file);
	return strtol(text, NULL, 10);
}

static int
sync_slowly(const char *name, int file)
{
	int (*real)(int) = (int (*)(int)) dlsym(RTLD_NEXT, name);

	for (long slept_ms = 0, left_ms; (left_ms = delay_ms() - slept_ms) > 0;)
	{
		long nap_ms = left_ms < MAX_NAP_MS ? left_ms : MAX_NAP_MS;
		struct timespec nap = {0, nap_ms * 1000000};

		while (nanosleep(&nap, &nap) != 0)
			;
		slept_ms += nap_ms;
	}
	return real(file);
}

int
fsync(int file)
{
	return sync_slowly("fsync", file);
}

int
fdatasync(int file)
{
	return sync_slowly("fdatasync", file);
}
