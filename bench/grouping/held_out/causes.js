// Failures of Node, in workers that draw usage charts and talk to home displays.
const assert = require("node:assert");
const crypto = require("node:crypto");
const fs = require("node:fs/promises");
const path = require("node:path");
const zlib = require("node:zlib");
const { execFile } = require("node:child_process");
const { once } = require("node:events");
const net = require("node:net");
const { promisify } = require("node:util");

const [folder, port, closed] = process.argv.slice(3);
const home = (d) => ({ account: d.id, holder: d.name, city: d.city, tariff: null, use: {} });
const day = (d) => new Date(Date.UTC(2026, 0, 1 + (d.number % 360))).toISOString().slice(0, 10);
const usage = (d, fail) =>
  fetch(`http://127.0.0.1:${port}/usage/${d.id}`, { headers: { "X-Fail": fail } });

function decryptWithOldKey(d) {
  const nonce = crypto.randomBytes(12);
  const cipher = crypto.createCipheriv("aes-256-gcm", crypto.randomBytes(32), nonce);
  const frame = Buffer.concat([cipher.update(d.text), cipher.final()]);
  const decipher = crypto.createDecipheriv("aes-256-gcm", crypto.randomBytes(32), nonce);
  decipher.setAuthTag(cipher.getAuthTag()).update(frame);
  return decipher.final();
}

module.exports = {
  "home without display": (d) => home(d).display.firmware,
  "home without budget": (d) => home(d).budget.monthly,
  "home without tariff": (d) => home(d).tariff.unitRate,
  "use as object": (d) => {
    const { use } = home(d);
    return use.reduce((sum, kwh) => sum + kwh, 0);
  },
  "cost as string": (d) => {
    const cost = String(d.number / 100);
    return cost.toFixed(2);
  },
  "chart day written day first": (d) =>
    new Date(`${13 + (d.number % 15)}/${1 + (d.number % 12)}/2026`).toISOString(),
  "city as time zone": (d) => new Intl.DateTimeFormat("en-GB", { timeZone: d.city }),
  "locale with underscore": (d) =>
    d.number.toLocaleString(["en_GB", "cy_GB", "pl_PL", "pt_BR"][d.number % 4]),
  "display sends key=value": (d) => JSON.parse(`${d.word}=${d.number};account=${d.id}`),
  "counter as BigInt": (d) => JSON.stringify({ account: d.id, pulses: BigInt(d.number) }),
  "account number in path": (d) => path.join(folder, "charts", d.number),
  "watts overflow the frame": (d) => Buffer.alloc(2).writeUInt16BE(65536 + (d.number % 90000)),
  "usage file missing": (d) => fs.readFile(`${folder}/usage/${day(d)}/${d.id}.csv`),
  "chart folder missing": (d) => fs.writeFile(`${folder}/charts/${d.slug}/${d.id}.svg`, d.text),
  "display log cut short": (d) => zlib.gunzipSync(zlib.gzipSync(d.text).subarray(0, -10)),
  "display key rotated": decryptWithOldKey,
  "chart converter not installed": (d) =>
    promisify(execFile)("./bin/chart-to-png", [`${d.id}.svg`]),
  "display broker down": (d) => once(net.connect(Number(closed), "127.0.0.1").end(d.id), "connect"),
  "usage service hangs up": (d) => usage(d, "hang up"),
  "clock change day is not 48 periods": (d) => {
    const periods = Array.from({ length: d.number % 2 ? 46 : 50 }, () => d.number);
    assert.strictEqual(periods.length, 48);
  },
};
