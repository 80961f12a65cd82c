// A worker made from the .proto files alone. It holds one delivery at a time.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const PROTOS = fileURLToPath(new URL("../../proto", import.meta.url));
const WAIT_SECONDS = 2;
const CALL_SECONDS = 10;
// Asking again would get the same answer.
const FINAL_CODES = [
  "ALREADY_EXISTS",
  "FAILED_PRECONDITION",
  "INVALID_ARGUMENT",
  "NOT_FOUND",
  "PERMISSION_DENIED",
  "UNAUTHENTICATED",
  "UNIMPLEMENTED",
].map((name) => grpc.status[name]);

export class NonRetryableError extends Error {
  name = "NonRetryableError";
}

/** Returns a function that makes one call to WorkService. TLS is on, except for loopback. */
export function connect(address, token) {
  const options = { includeDirs: [PROTOS], longs: String, enums: String, defaults: true };
  const api = grpc.loadPackageDefinition(protoLoader.loadSync("redrive/v1/work.proto", options));
  const local = /^(localhost|127\.0\.0\.1|\[::1\]):\d+$/.test(address);
  const credentials = local ? grpc.credentials.createInsecure() : grpc.credentials.createSsl();
  // By default, gRPC may wait two minutes to reconnect, which is longer than a lease.
  const channel = { "grpc.max_reconnect_backoff_ms": 1000 };
  const service = new api.redrive.v1.WorkService(address, credentials, channel);
  const metadata = grpc.Metadata.fromHttp2Headers({ authorization: `Bearer ${token}` });
  return (method, request, seconds = CALL_SECONDS) =>
    new Promise((resolve, reject) => {
      const deadline = Date.now() + seconds * 1000;
      service[method](request, metadata, { deadline }, (error, response) =>
        error ? reject(error) : resolve(response),
      );
    });
}

/** Runs `handler(delivery, leaseLost)` until `stop` aborts, and finishes what it has begun. */
export async function work(call, queue, handler, { leaseSeconds, stop }) {
  const lease = { seconds: leaseSeconds };
  const request = { queue, maxDeliveries: 1, lease, wait: { seconds: WAIT_SECONDS } };
  while (!stop.aborted) {
    // A claim is never cancelled: the server may have leased work to it already.
    const claim = await persist(() => call("Claim", request, WAIT_SECONDS + CALL_SECONDS), stop);
    for (const delivery of claim?.deliveries ?? []) {
      const { receipt } = delivery;
      const held = keepLease(call, receipt, leaseSeconds);
      try {
        const outcome = stop.aborted ? { release: {} } : await attempt(handler, delivery, held.lost);
        const settle = () => call("Settle", { settlements: [{ receipt, ...outcome }] });
        // Without the lease, the outcome may be only the handler's giving up.
        const answer = held.lost.aborted && outcome.failure ? null : await persist(settle, held.lost);
        if (!answer || answer.rejected.length) console.error(`lost the lease on ${delivery.id}`);
      } finally {
        held.end();
      }
    }
  }
}

async function attempt(handler, delivery, leaseLost) {
  try {
    await handler(delivery, leaseLost);
    return { done: {} };
  } catch (thrown) {
    const { name, message, stack } = thrown instanceof Error ? thrown : new Error(String(thrown));
    const error = { type: text(name), message: text(message), trace: text(stack) };
    return { failure: { error, nonRetryable: thrown instanceof NonRetryableError } };
  }
}

/** Short enough to send, and valid UTF-8 even if it held half of a surrogate pair. */
function text(value = "") {
  return Buffer.from(String(value).slice(0, 16_384)).toString();
}

/** Renews the lease three times in its length. `lost` aborts once it has, or may have, ended. */
function keepLease(call, receipt, seconds) {
  const lost = new AbortController();
  const expireIn = (milliseconds) => setTimeout(() => lost.abort(), milliseconds);
  let expiry = expireIn(seconds * 1000);
  let ended = false;
  const heartbeat = setInterval(async () => {
    const sentAt = performance.now();
    const request = { receipts: [receipt], lease: { seconds } };
    const answer = await call("Extend", request, seconds / 3).catch(() => null);
    if (ended || !answer) return;
    clearTimeout(expiry);
    expiry = expireIn(answer.rejected.length ? 0 : sentAt + seconds * 1000 - performance.now());
  }, (seconds * 1000) / 3);
  lost.signal.onabort = () => clearInterval(heartbeat);
  const end = () => {
    ended = true;
    clearInterval(heartbeat);
    clearTimeout(expiry);
  };
  return { lost: lost.signal, end };
}

/** Repeats a call through an outage. Returns null if `giveUp` aborts first. */
async function persist(makeCall, giveUp) {
  do {
    try {
      return await makeCall();
    } catch (error) {
      if (!(error.code in grpc.status) || FINAL_CODES.includes(error.code)) throw error;
      console.error(`will try again: ${error.message}`);
      await sleep(250 + Math.random() * 500);
    }
  } while (!giveUp.aborted);
  return null;
}
