# From the root of the repository: docker build -f docker/Dockerfile -t cometgw .
ARG BASE=debian:12-slim

FROM ${BASE} AS toolchain
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates cmake dpkg-dev file gcc libc6-dev ninja-build pkg-config \
      libcurl4-openssl-dev libexpat1-dev libgumbo-dev libjansson-dev libmicrohttpd-dev libqpid-proton11-dev \
      libsqlite3-dev libssl-dev liburing-dev libwslay-dev libyaml-dev zlib1g-dev \
 && apt-get clean

FROM toolchain AS build
WORKDIR /src
COPY CMakeLists.txt ./
COPY cmake cmake
COPY packaging packaging
COPY mapping mapping
COPY gateway gateway
RUN cmake -S . -B build -G Ninja && cmake --build build
COPY docker/assemble-root ./
RUN ./assemble-root build/cometgw /image

FROM scratch
LABEL org.opencontainers.image.title=cometgw \
      org.opencontainers.image.description="A Bayeux gateway that puts an AMQP 1.0 broker in front of browsers"
COPY --from=build /image /
# The volume is the only place to write in a read-only root, for SQLite's temporary files too.
ENV PATH=/usr/bin COMETGW_LISTEN=0.0.0.0:8080 COMETGW_ADMIN=0.0.0.0:9090 SQLITE_TMPDIR=/var/lib/cometgw
USER 10001:10001
VOLUME /var/lib/cometgw
EXPOSE 8080 9090
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s CMD ["/usr/bin/cometgw", "health"]
ENTRYPOINT ["/usr/bin/cometgw"]
