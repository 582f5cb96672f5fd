# Two images; docs/containers.md shows how to run them.

# Any official image that is based on Debian.
ARG BASE=docker.io/library/postgres:18-trixie

FROM $BASE AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
	gcc libc6-dev libssl-dev make "postgresql-server-dev-$PG_MAJOR"
WORKDIR /source
COPY . .
RUN make -j "$(nproc)" install DESTDIR=/staged with_llvm=no \
	PG_CONFIG="/usr/lib/postgresql/$PG_MAJOR/bin/pg_config"

# The files alone, as CloudNativePG mounts them from an image volume.
FROM scratch AS files
COPY --from=build /staged/usr/lib/postgresql/*/lib/ /lib/
COPY --from=build /staged/usr/share/postgresql/*/extension/ /share/extension/
COPY LICENSE /licenses/snowid/

# The official image with snowid preloaded.
FROM $BASE AS server
COPY --from=build /staged/usr/ /usr/
COPY LICENSE /usr/share/doc/snowid/
COPY docker/snowid-entrypoint.sh /usr/local/bin/
RUN echo "shared_preload_libraries = 'snowid'" >>/usr/share/postgresql/postgresql.conf.sample
ENTRYPOINT ["snowid-entrypoint.sh"]
CMD ["postgres"]
