// With no input it lists the causes in a file; each line of input provokes one.
const fs = require("fs"), util = require("util");
const causes = require(process.argv[2]);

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
