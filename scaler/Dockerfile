# Build from the repository's root, since this module needs the one above it:
#   docker build -f scaler/Dockerfile -t REGISTRY/tidepool-scaler .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go -C scaler build -trimpath -buildvcs=false -o /scaler .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /scaler /scaler
USER 65532:65532
ENTRYPOINT ["/scaler"]
