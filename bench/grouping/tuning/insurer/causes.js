// Failures in an insurer's Node workers.
const assert = require("node:assert");
const { execFileSync } = require("node:child_process");
const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const { Writable } = require("node:stream");

const [folder, port, closed] = process.argv.slice(3);

class DeclinedError extends Error {
  name = "DeclinedError";
}

const fail = (error) => {
  throw error;
};
const claim = (d) => JSON.parse(JSON.stringify({ id: d.id, holder: { name: d.name }, on: new Date() }));

async function call(status, service, path) {
  const reply = await fetch(`http://127.0.0.1:${port}/${service}${path}`, {
    headers: { "X-Fail": String(status) },
  });
  const body = await reply.text();
  throw new Error(`${service} answered ${reply.status} ${reply.statusText}: ${body}`);
}

const get = (options) =>
  new Promise((resolve, reject) => {
    http.get({ host: "127.0.0.1", agent: false, ...options }, resolve).on("error", reject);
  });

function written(d, kind) {
  const path = `${folder}/${kind}-${d.slug}-${d.number}`;
  fs.writeFileSync(path, d.text);
  return path;
}

function rotated(d) {
  const [before, after, iv] = [32, 32, 12].map((size) => crypto.randomBytes(size));
  const cipher = crypto.createCipheriv("aes-256-gcm", before, iv);
  const sealed = Buffer.concat([cipher.update(d.text), cipher.final()]);
  const decipher = crypto.createDecipheriv("aes-256-gcm", after, iv);
  decipher.setAuthTag(cipher.getAuthTag()).update(sealed);
  return decipher.final();
}

const lateWrite = (d) =>
  new Promise((resolve, reject) => {
    const out = new Writable({ write: (chunk, encoding, done) => done() });
    out.on("error", reject).end(d.name).write(d.text);
  });

module.exports = {
  "claim without vehicle": (d) => claim(d).vehicle.vin,
  "claim without bank": (d) => claim(d).bank.iban,
  "date came back as text": (d) => claim(d).on.toISOString(),
  "holder is no list": (d) => claim(d).holder.filter(Boolean),
  "forgot to await": (d) => Promise.resolve(claim(d)).holder.name,
  "rates keyed by an unknown product": (d) => ({}).rates[d.word],
  "form body parsed as json": (d) => JSON.parse(`${d.word}=${encodeURIComponent(d.name)}`),
  "unset variable parsed as json": (d) => JSON.parse(claim(d).settings),
  "name used as a pattern": (d) => new RegExp(`${d.name} (${d.city}`, "i"),
  "amount as bigint": (d) => BigInt(`${d.number}.00`),
  "amount beyond 32 bits": (d) => Buffer.alloc(4).writeInt32BE(2 ** 31 + Number(d.number)),
  "number to hash": (d) => crypto.createHash("sha256").update(Number(d.number)),
  "nothing to hash": (d) => crypto.createHash("sha256").update(claim(d).body),
  "key rotated": rotated,
  "signing key is no pem": (d) => crypto.createSign("sha256").update(d.text).sign(d.id),
  "lock left behind": (d) => fs.openSync(written(d, "lock"), "wx"),
  "file where a folder belongs": (d) => fs.mkdirSync(`${written(d, "claim")}/photos`),
  "photo missing": (d) => fs.promises.stat(`${folder}/photos/${d.word}/${d.id}.jpg`),
  "signature missing": (d) => fs.promises.stat(`${folder}/signatures/${d.word}/${d.id}.png`),
  "write after end": lateWrite,
  "tariff service down": (d) => call(503, "tariffs", `/${d.word}/${d.id}`),
  "tariff unknown": (d) => call(404, "tariffs", `/${d.word}/${d.id}`),
  "letter service down": (d) => call(503, "letters", `/${d.word}/${d.id}`),
  "scanner hangs up": (d) => get({ port, path: `/${d.id}`, headers: { "X-Fail": "hang up" } }),
  "scanner refuses": (d) => get({ port: closed, path: `/${d.id}` }),
  "archive to unpack is missing": (d) =>
    execFileSync("gzip", ["-d", `${folder}/inbox/${d.slug}.gz`], { stdio: "pipe" }),
  "archive is not gzip": (d) => execFileSync("gzip", ["-t", written(d, "inbox")], { stdio: "pipe" }),
  "payee differs from holder": (d) => assert.strictEqual(d.name, `${d.name} Ltd`),
  "declined for a lapsed policy": (d) =>
    fail(new DeclinedError(`Claim ${d.id} by ${d.name} declined: policy_lapsed`)),
  "declined for an excluded peril": (d) =>
    fail(new DeclinedError(`Claim ${d.id} by ${d.name} declined: peril_excluded`)),
};
