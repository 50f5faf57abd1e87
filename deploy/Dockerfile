# From the repository's top: docker build -f deploy/Dockerfile -t skillforest .
# Pin both base images by digest for a release.
ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
# Miners' programs run on this image's python3.
ARG RUNTIME_IMAGE=docker.io/library/python:3.13-slim-bookworm

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION=0.1.0-dev
RUN CGO_ENABLED=0 go build -ldflags "-s -w -X skillforest/internal/cli.version=${VERSION}" -o /skillforest ./cmd/skillforest

FROM ${RUNTIME_IMAGE}
RUN python3 --version && install -d -o 65532 -g 65532 -m 700 /data
COPY --from=build /skillforest /usr/local/bin/skillforest
# CHALLENGE is the one that runs, and SLUG its name at the master.
ARG CHALLENGE=robustness
ARG SLUG=${CHALLENGE}
# Cortex checks this against its registry: give your repository's address.
ARG SOURCE=
ARG VERSION=0.1.0-dev
LABEL io.cortex.challenge.slug=${SLUG} \
      io.cortex.challenge.contract=1 \
      org.opencontainers.image.source=${SOURCE} \
      org.opencontainers.image.version=${VERSION}
ENV CHALLENGE_KIND=${CHALLENGE} HOME=/data
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["skillforest"]
CMD ["challenge"]
