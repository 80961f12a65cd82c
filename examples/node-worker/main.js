// Sends the invoices of the queue "invoices", until Ctrl-C or SIGTERM.
import { setTimeout as sleep } from "node:timers/promises";
import { NonRetryableError, connect, work } from "./worker.js";

async function sendInvoice(delivery, leaseLost) {
  const { email, seconds = 0 } = JSON.parse(delivery.payload);
  if (!email) throw new NonRetryableError("no address"); // Dead at once. Other errors are retried.
  // Stands for the real call. Give that `delivery.id` as its idempotency key.
  await sleep(seconds * 1000, null, { signal: leaseLost });
  console.log(`sent ${delivery.id}`);
}

const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stop.abort());

const call = connect(process.env.REDRIVE_ADDRESS ?? "127.0.0.1:50051", process.env.REDRIVE_TOKEN);
const leaseSeconds = Number(process.env.LEASE_SECONDS ?? 30);
await work(call, "invoices", sendInvoice, { leaseSeconds, stop: stop.signal });
