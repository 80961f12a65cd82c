// Failures of Node. With no input it lists its causes; each line of input provokes one.
const assert = require("assert"), child = require("child_process"), fs = require("fs");
const http = require("http"), util = require("util"), zlib = require("zlib");
const [folder, port, closed] = process.argv.slice(2);

const get = (port, d, how) =>
  fetch(`http://127.0.0.1:${port}/users/${d.word}`, { headers: { "X-Fail": how } });
// Stands in for DNS, and words its failure as Node does.
const lookup = (host, _, done) => done(new Error(`getaddrinfo ENOTFOUND ${host}`));
const unknown = (host) => (d) =>
  new Promise((_, fail) => http.get({ host, path: `/${d.id}`, lookup }).on("error", fail));
const wrapped = (provoke) => async (d) => {
  try { await provoke(d); } catch (cause) { throw new Error("Job failed", { cause }); }
};
const exit = (code) => (d) => child.execSync(`exit ${code} # ${folder}/in/${d.word}.png`);

const causes = {
  "undefined.total": (d) => d.order.total,
  "undefined.map": (d) => d.lines.map(String),
  "not a function": (d) => d.name.toFixed(),
  "not iterable": (d) => [...d.order],
  "set on a string": (d) => { "use strict"; d.name.seen = true; },
  "html as json": (d) => JSON.parse(`<p>${d.text}</p>`),
  "cut json": (d) => JSON.parse(JSON.stringify(d).slice(0, -3)),
  "two documents": (d) => JSON.parse(JSON.stringify(d).repeat(2)),
  "bigint": (d) => BigInt(d.name),
  "url": (d) => new URL(d.slug),
  "date": (d) => new Date(d.word + "?").toISOString(),
  "currency": (d) => new Intl.NumberFormat("en", { style: "currency", currency: d.word }),
  "time zone": (d) => new Intl.DateTimeFormat("en", { timeZone: `Mars/${d.word}` }),
  "number as path": (d) => fs.statSync(d.number),
  "text as size": (d) => Buffer.alloc(d.city),
  "size below zero": (d) => Buffer.alloc(-d.number),
  "encoding": (d) => Buffer.from("a", d.word),
  "no file": (d) => fs.readFileSync(`${folder}/in/${d.slug}.json`),
  "no folder": (d) => fs.mkdirSync(`${folder}/out/${d.word}/${d.id}`),
  "no module sharp": () => require("./sharp"),
  "no module canvas": () => require("./canvas"),
  "gunzip": (d) => zlib.gunzipSync(d.text),
  "assertion": (d) => assert.strictEqual(d.word, "paid"),
  "exit 1": exit(1),
  "exit 3": exit(3),
  "fetch refused": (d) => get(closed, d, ""),
  "fetch hung up": (d) => get(port, d, "hang up"),
  "fetch garbage": (d) => get(port, d, "garbage"),
  "fetch redirects": (d) => get(port, d, "302"),
  "unknown db1": unknown("db1.invalid"),
  "unknown db2": unknown("db2.invalid"),
  "wrapped undefined.sku": wrapped((d) => d.line.sku),
  "wrapped no file": wrapped((d) => fs.readFileSync(`${folder}/logos/${d.word}.png`)),
  "wrapped uri": wrapped((d) => decodeURIComponent(`${d.word}%`)),
  "null.email": (d) => JSON.parse("null").email,
  "destructure": (d) => { const { street } = d.address; },
  "in a string": (d) => "id" in d.name,
  "circular": (d) => { d.self = d; JSON.stringify(d); },
  "frozen": (d) => { "use strict"; Object.freeze(d).city = d.word; },
  "array length": (d) => new Array(-d.number),
  "fraction as bigint": (d) => BigInt(d.number + 0.5),
  "regexp": (d) => new RegExp(`[${d.word}`),
  "header": (d) => http.validateHeaderValue("X-Name", `${d.name}\n`),
  "protocol": (d) => http.get(`ftp://127.0.0.1:${closed}/${d.id}`),
  "key length": (d) => require("crypto").createCipheriv("aes-256-ecb", d.word, null),
  "rename": (d) => fs.renameSync(`${folder}/new/${d.slug}.eml`, `${folder}/done/${d.slug}.eml`),
  "read a folder": () => fs.readFileSync(folder),
  "no program": (d) => child.execFileSync(`${folder}/bin/resize`, [d.id]),
  "wrapped repeat": wrapped((d) => d.word.repeat(-d.number)),
  "wrapped reduce": wrapped(() => [].reduce(Math.max)),
};

// Written after the rules were fixed.
const heldOut = {
  "set on undefined": (d) => { d.cart.owner = d.name; },
  "not defined": (d) => logger.info(d.id),
  "not a constructor": (d) => new d.name(),
  "mixed bigint": (d) => 1n + d.number,
  "digits": (d) => (1).toFixed(d.number + 100),
  "code point": (d) => String.fromCodePoint(-d.number),
  "text as json": (d) => JSON.parse(d.text),
  "bare key": (d) => JSON.parse(`{${d.word}: 1}`),
  "offset": (d) => Buffer.from(d.text).readInt32BE(d.number + 99),
  "digest": (d) => require("crypto").createHash("sha256").update(d),
  "header name": (d) => http.validateHeaderName(d.name),
  "clone": (d) => structuredClone({ ...d, done() {} }),
  "unlink": (d) => fs.unlinkSync(`${folder}/spool/${d.id}.tmp`),
  "scandir": (d) => fs.readdirSync(`${folder}/tenants/${d.word}`),
  "fetch a path": (d) => fetch(`/orders/${d.id}`),
  "wrapped base64": wrapped((d) => atob(`${d.word}!`)),
};
for (const [name, provoke] of Object.entries(heldOut)) causes[`held out, ${name}`] = provoke;

(async () => {
  const lines = fs.readFileSync(0, "utf8").split("\n").filter(Boolean);
  if (!lines.length) console.log(Object.keys(causes).join("\n"));
  for (const line of lines) {
    const [cause, name, city, word, slug, email, id, number, text] = line.split("\t");
    try {
      await causes[cause]({ name, city, word, slug, email, id, number: Number(number), text });
    } catch (error) {
      const parts = [cause, error.name, error.message, util.inspect(error)];
      console.log(parts.map((part) => Buffer.from(part).toString("hex")).join(" "));
    }
  }
})();
