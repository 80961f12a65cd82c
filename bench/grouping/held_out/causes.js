// Failures of a payroll service's jobs in Node.
const assert = require("assert"), child = require("child_process"), crypto = require("crypto");
const fs = require("fs"), http = require("http"), zlib = require("zlib");
const [folder] = process.argv.slice(3);

module.exports = {
  "undefined.salary": (d) => d.contract.salary,
  "null.trim": (d) => /\d/.exec(d.name).trim(),
  "no padStart": (d) => d.number.padStart(8),
  "spread a number": (d) => Math.max(...d.number),
  "constant": (d) => { const net = d.number; net -= 1; },
  "sealed": (d) => { "use strict"; Object.seal(d).bonus = d.number; },
  "precision": (d) => d.number.toPrecision(0),
  "no currency": (d) => d.number.toLocaleString("en", { style: "currency" }),
  "city as a zone": (d) => new Date().toLocaleString("en", { timeZone: `${d.city} time` }),
  "newline in json": (d) => JSON.parse(`{"name": "${d.name}\n"}`),
  "no comma in json": (d) => JSON.parse(`{"id": ${d.number} "city": "${d.city}"}`),
  "short vector": (d) => crypto.createCipheriv("aes-256-cbc", Buffer.alloc(32), d.word),
  "bad block": (d) => { const c = crypto.createDecipheriv("aes-128-ecb", Buffer.alloc(16), null); c.update(Buffer.from(d.word)); c.final(); },
  "not brotli": (d) => zlib.brotliDecompressSync(Buffer.from([255, 255, ...Buffer.from(d.text)])),
  "no slip": (d) => fs.promises.stat(`${folder}/slips/2030/${d.name} (${d.number}).pdf`),
  "number as content": (d) => fs.writeFileSync(`${folder}/total.txt`, d.number),
  "space in a path": (d) => http.request({ host: "127.0.0.1", port: 1, path: `/staff/${d.name}` }),
  "no converter": (d) => child.execSync(`slip2pdf ${folder}/${d.slug}.html`, { stdio: "pipe" }),
  "lists differ": (d) => assert.deepStrictEqual([d.name], []),
  "aborted": () => AbortSignal.abort().throwIfAborted(),
};
