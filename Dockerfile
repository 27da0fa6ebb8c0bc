# Stands in for the official Redis image; see docs/container.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN GOARCH=$TARGETARCH CGO_ENABLED=0 go build -trimpath -o /out/sorrel \
    -ldflags "-w ${VERSION:+-X github.com/sorrel-db/sorrel/internal/version.Sorrel=$VERSION}" ./cmd/sorrel

FROM debian:stable-slim
COPY --from=build /out/sorrel /usr/local/bin/sorrel
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /usr/share/doc/sorrel/copyright
COPY packaging/image/entrypoint.sh /usr/local/bin/docker-entrypoint.sh
# The user has the official image's name and number, so that its volumes fit.
RUN groupadd --system --gid 999 redis \
    && useradd --system --uid 999 --gid redis --home-dir /data --no-create-home redis \
    && install -d -o redis -g redis /data \
    && chmod 755 /usr/local/bin/docker-entrypoint.sh \
    && for name in redis-server redis-sentinel redis-cli healthcheck; do \
        ln -s docker-entrypoint.sh "/usr/local/bin/$name"; \
    done

USER 999:999
VOLUME /data
WORKDIR /data
EXPOSE 6379
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["healthcheck"]
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
