# The static command and nothing else. docs/server.md says how to run it.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /image/weft ./cmd/weft \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
# Models from the hub need the certificates above, and a cache.
ENV HF_HOME=/tmp/huggingface
EXPOSE 8000
ENTRYPOINT ["/weft"]
CMD ["serve", "/models", "--listen", ":8000"]
