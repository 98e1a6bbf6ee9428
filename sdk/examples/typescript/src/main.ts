// Serves the scaler over plaintext gRPC, on the address that --listen gives.

import { lstatSync, rmSync } from "node:fs";
import { createServer } from "node:http2";
import { parseArgs } from "node:util";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { Scaler } from "./gen/bellows/scaler/v1/scaler_pb.js";
import { Health, HealthCheckResponse_ServingStatus } from "./gen/grpc/health/v1/health_pb.js";
import { scaler } from "./scaler.js";

const server = createServer(
  connectNodeAdapter({
    connect: false,
    grpcWeb: false,
    readMaxBytes: 1 << 20,
    routes(router) {
      router.service(Scaler, scaler);
      router.service(Health, { check: () => ({ status: HealthCheckResponse_ServingStatus.SERVING }) });
    },
  }),
);

const { listen = "" } = parseArgs({ options: { listen: { type: "string" } } }).values;
const [, path] = /^unix:\/\/(.+)$/.exec(listen) ?? [];
const [, host, port] = /^\[?([^/]*?)\]?:(\d+)$/.exec(listen) ?? [];
if (path !== undefined) {
  // A sidecar that was killed finds its old socket there.
  if (lstatSync(path, { throwIfNoEntry: false })?.isSocket()) rmSync(path);
  // The core may run as another user.
  server.listen({ path, readableAll: true, writableAll: true });
} else if (port !== undefined) {
  server.listen({ host: host === "" ? undefined : host, port: Number(port) });
} else {
  console.error("Give --listen unix://PATH or --listen HOST:PORT.");
  process.exit(2);
}

// The first process of a container ignores a signal that it has no handler for.
process.on("SIGTERM", () => {
  server.close();
  process.exit();
});
