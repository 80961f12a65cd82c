// Failures of Node, in workers that build feeds, players and artwork.
const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const { once } = require("node:events");
const zlib = require("node:zlib");

const [folder, port, closed] = process.argv.slice(3);
const episode = (d) => ({ guid: d.id, title: d.text, guests: d.name, show: null });
const render = (d, port, headers) =>
  once(http.get({ host: "127.0.0.1", port, path: `/cards/${d.id}.png`, headers }), "response");
const sha256 = (text) => crypto.createHash("sha256").update(text).digest();

module.exports = {
  "episode without share image": (d) => episode(d).shareImage.url,
  "episode without soundbites": (d) => episode(d).soundbites.map((bite) => bite.start),
  "episode of no show": (d) => episode(d).show.artwork,
  "guests as string": (d) => {
    const { guests } = episode(d);
    return guests.join(",");
  },
  "date as string": (d) => {
    const publishedAt = new Date(1.7e12 + d.number * 1000).toJSON();
    return publishedAt.toUTCString();
  },
  "cover as data URL": (d) => atob(`data:image/png;base64,${btoa(d.id)}`),
  "trailing comma in chapters": (d) => JSON.parse(`{"title":"${d.text}","start":${d.number},}`),
  "percent in title": (d) => decodeURIComponent(`${d.number % 100}% ${d.text}`),
  "title as pattern": (d) => new RegExp(`${d.text} (part ${d.number % 9}`, "i"),
  "symbol as currency": (d) =>
    new Intl.NumberFormat("en", { style: "currency", currency: "$€£¥"[d.number % 4] }),
  "ID3 frame cut off": (d) => Buffer.from(d.text).readUInt32BE(d.text.length + (d.number % 900)),
  "fractional sample offset": (d) => BigInt(d.number + (1 + (d.number % 7)) / 8),
  "no cover": (d) => fs.promises.readFile(`${folder}/shows/${d.slug}/cover.jpg`),
  "no waveform": (d) => fs.promises.readFile(`${folder}/shows/${d.slug}/${d.id}.peaks.json`),
  "work folder left behind": async (d) => {
    await fs.promises.mkdir(`${folder}/encoding/${d.id}`, { recursive: true });
    await fs.promises.mkdir(`${folder}/encoding/${d.id}`);
  },
  "no player theme": (d) => require("@podcast/player-theme").render(episode(d)),
  "log cut off": (d) => zlib.gunzipSync(zlib.gzipSync(JSON.stringify(d)).subarray(0, 30)),
  "feed token tampered": (d) => {
    const decipher = crypto.createDecipheriv("aes-256-gcm", sha256(d.slug), Buffer.alloc(12));
    decipher.setAuthTag(sha256(d.id).subarray(0, 16)).update(d.email);
    return decipher.final();
  },
  "card renderer refuses": (d) => render(d, closed, {}),
  "card renderer hangs up": (d) => render(d, port, { "X-Fail": "hang up" }),
};
