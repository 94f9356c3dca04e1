ARG BUILDER=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM $BUILDER AS build
ARG TARGETARCH
ARG VERSION=dev
ARG GOFIPS140=off
ENV CGO_ENABLED=0 GOFLAGS="-buildvcs=false -trimpath" GOMODCACHE=/cache/mod GOCACHE=/cache/build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/cache \
    GOARCH=$TARGETARCH go build -o /dpf-hcp-bridge \
      -ldflags "-s -w -X $(go list -m)/internal/version.Version=$VERSION" ./cmd/dpf-hcp-bridge

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.title=dpf-hcp-bridge \
      org.opencontainers.image.source=https://github.com/dpfhcpbridge/dpf-hcp-bridge \
      org.opencontainers.image.licenses=Apache-2.0 \
      org.opencontainers.image.version=$VERSION
# The public CAs, for Temporal Cloud and registries.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /licenses/
COPY --from=build /dpf-hcp-bridge /
USER 65532:65532
ENTRYPOINT ["/dpf-hcp-bridge"]
CMD ["run"]
