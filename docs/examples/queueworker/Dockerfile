# CGO_ENABLED=0 GOOS=linux go build -o bin/queueworker ./docs/examples/queueworker
# docker build -t queueworker -f docs/examples/queueworker/Dockerfile bin
FROM gcr.io/distroless/static:nonroot
COPY queueworker /queueworker
ENTRYPOINT ["/queueworker"]
