// Failures of Node, in workers that print labels and notify recipients.
const assert = require("node:assert");
const crypto = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const zlib = require("node:zlib");

const [folder, port, closed] = process.argv.slice(3);
const parcel = (d) => ({ id: d.id, recipient: { name: d.name, city: d.city }, sender: null });
const track = (d, fail) =>
  once(
    http.get({ host: "127.0.0.1", port, path: `/parcels/${d.id}`, headers: { "X-Fail": fail } }),
    "response",
  );

module.exports = {
  "no address for postcode": (d) => parcel(d).recipient.address.postcode,
  "no dimensions for weight": (d) => parcel(d).dimensions.weight,
  "null sender": (d) => parcel(d).sender.name,
  "number as postcode": (d) => {
    const address = { postcode: Number(d.number) };
    return address.postcode.trim();
  },
  "scans not iterable": (d) => {
    const shipment = parcel(d);
    for (const scan of shipment.scans) return scan;
  },
  "page for JSON": (d) => JSON.parse(`<html><title>${d.text}</title></html>`),
  "cut-off JSON": (d) => JSON.parse(JSON.stringify(parcel(d)).split('","city"')[0]),
  "BigInt in JSON": (d) => JSON.stringify({ ...parcel(d), barcode: BigInt(d.number) }),
  "bad delivery date": (d) => new Date(`${13 + (d.number % 16)}/13/2025`).toISOString(),
  "city as time zone": (d) => new Date().toLocaleString("en-GB", { timeZone: d.city }),
  "webhook without scheme": (d) => new URL(`${d.word}.example/hooks/${d.slug}`),
  "no label file": (d) => fs.promises.readFile(`${folder}/labels/${d.id}.pdf`),
  "no template": (d) => fs.promises.readFile(`${folder}/templates/out-for-delivery.html`),
  "no manifest folder": (d) => fs.promises.writeFile(`${folder}/manifests/${d.slug}.csv`, d.text),
  "number as barcode": (d) => Buffer.from(Number(d.number)),
  "no signing key": (d) => crypto.createHmac("sha256", undefined).update(d.text),
  "manifest not gzipped": (d) => zlib.gunzipSync(JSON.stringify(parcel(d))),
  "printer refuses": (d) => once(net.connect(Number(closed), "127.0.0.1"), "connect"),
  "carrier hangs up": (d) => track(d, "hang up"),
  "weights differ": (d) => assert.strictEqual(Number(d.number), Number(d.number) + d.text.length),
};
