// Every page works without this script. It adds refreshing, local times and a few conveniences.

const SECONDS_BETWEEN_REFRESHES = 3;
const SECONDS_OF_SILENCE = 30;
const STALE_AFTER = { live: 15, ages: 60, lasts: Infinity };

const content = document.getElementById("content");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

function localTime(date, brief) {
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString("en-GB", {
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    ...(brief && isToday ? {} : { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    second: brief ? undefined : "2-digit",
    timeZoneName: "short",
  });
}

function enhance(root) {
  for (const time of all("time", root)) {
    time.textContent = localTime(new Date(time.dateTime), "brief" in time.dataset);
  }
  for (const button of all("[data-copy]", root)) button.hidden = !navigator.clipboard;
  for (const box of all("[data-select-all]", root)) box.closest("label").hidden = false;
}

// Changes only what differs, so that focus, scrolling, typed text and open details all stay.
function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(parent, fresh) {
  // A link that now leads elsewhere is a new one, so that Enter never lands on another action.
  const keyOf = (node) =>
    `${node.nodeName} ${node.id || node.dataset?.key || node.getAttribute?.("href") || ""}`;
  const unused = new Map();
  for (const node of parent.childNodes) {
    unused.set(keyOf(node), [...(unused.get(keyOf(node)) ?? []), node]);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const old = unused.get(keyOf(node))?.shift();
    if (old) patch(old, node);
    return old ?? node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  const focused = document.activeElement;
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index]);
  });
  if (focused.isConnected && document.activeElement !== focused) focused.focus({ preventScroll: true });
}

const page = { readAt: Date.now(), trouble: "", isPressed: false, waiting: null };

const isInUse = () => page.isPressed || !document.getSelection().isCollapsed;

function show() {
  if (page.waiting && !isInUse()) {
    const { html, readAt, freshness } = page.waiting;
    const template = document.createElement("template");
    template.innerHTML = html;
    enhance(template.content);
    patchChildren(content, template.content);
    content.dataset.freshness = freshness;
    Object.assign(page, { readAt, waiting: null });
  }
  sayIfStale();
}

function sayIfStale() {
  const isOld = Date.now() - page.readAt > STALE_AFTER[content.dataset.freshness] * 1000;
  const why = page.trouble || (page.waiting ? "Updates wait while text is selected." : "");
  const asOf = `This page is as of ${localTime(new Date(page.readAt))}.`;
  const text = page.trouble || isOld ? `${why} ${asOf} ` : "";
  const stale = document.getElementById("stale");
  if (text === (stale.firstChild?.data ?? "")) return;
  const reload = Object.assign(document.createElement("a"), { textContent: "Reload" });
  reload.href = location.pathname + location.search;
  stale.replaceChildren(...(text ? [text, reload] : []));
}

function receive(line) {
  const update = JSON.parse(line);
  // Another server may hold an older reading.
  if (update.age > 1 && Number(update.at) < Number(content.dataset.at)) return true;
  content.dataset.at = update.at;
  page.waiting = { ...update, readAt: Date.now() - update.age * 1000 };
  show();
  return update.freshness === "live";
}

// One line from most pages, and a stream of them from a redrive's. Returns whether to ask again.
async function refresh(stop) {
  let silence = setTimeout(() => stop.abort(), SECONDS_OF_SILENCE * 1000);
  let isLive = true;
  try {
    const headers = { "redrive-refresh": content.dataset.at };
    const response = await fetch(location.href, { headers, signal: stop.signal, redirect: "error" });
    if (response.status === 401) {
      page.trouble = "Your sign-in has ended.";
      return false;
    }
    page.trouble = response.ok ? "" : "The server cannot refresh this now.";
    if (response.status !== 200) return true;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part; !(part = await reader.read()).done; ) {
      clearTimeout(silence);
      silence = setTimeout(() => stop.abort(), SECONDS_OF_SILENCE * 1000);
      const lines = (rest + part.value).split("\n");
      rest = lines.pop();
      for (const line of lines) isLive = receive(line);
    }
    return rest ? receive(rest) : isLive;
  } catch {
    if (!document.hidden) page.trouble = "The server does not answer. Trying again.";
    return true;
  } finally {
    clearTimeout(silence);
    sayIfStale();
  }
}

// A hidden tab asks for nothing: a browser keeps only six connections to a server.
async function keepFresh() {
  let stop, wake;
  document.addEventListener("visibilitychange", () => (document.hidden ? stop?.abort() : wake?.()));
  for (let rest = 0.5; ; rest = SECONDS_BETWEEN_REFRESHES) {
    await Promise.race([sleep(rest), new Promise((resolve) => (wake = resolve))]);
    if (!document.hidden && !(await refresh((stop = new AbortController())))) return;
  }
}

function countSelected() {
  const boxes = all("#selection input[name=id]");
  const count = boxes.filter((box) => box.checked).length;
  for (const place of all("[data-selected]")) {
    place.textContent = count ? `${count} ` : "";
    place.closest("button").disabled = !count;
  }
  for (const box of all("[data-select-all]")) {
    box.checked = count === boxes.length;
    box.indeterminate = count > 0 && count < boxes.length;
  }
}

document.addEventListener("change", ({ target }) => {
  if ("selectAll" in target.dataset) {
    for (const box of all("#selection input[name=id]")) box.checked = target.checked;
  }
  countSelected();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copy) return;
  await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
  const label = target.textContent;
  if (label === "Copied") return;
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = label), 1500);
});

// Keeps the command below a form the same as the form.
function typedWords(box) {
  const first = box.form.elements[`was_${box.name}`]?.value ?? "";
  const value = box.type === "checkbox" && !box.checked ? "" : box.value;
  const word = /^[\w@%+=:,./-]+$/.test(value) ? value : `'${value.replaceAll("'", `'"'"'`)}'`;
  if (value === first) return "";
  const words = value ? box.dataset.words.replace("{}", () => word) : box.dataset.ifEmptied;
  return words ? ` ${words}` : "";
}

function updateCommand() {
  const typed = document.getElementById("typed");
  if (typed) typed.textContent = all("#confirm [data-words]").map(typedWords).join("");
}

document.addEventListener("input", updateCommand);

// The server acts on a form once. This shows that it is on its way, and keeps addresses short.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
  // After Back it is the same form, which the server has already acted on.
  history.replaceState({ once: event.target.elements.once?.value }, "");
  setTimeout(() => (event.target.ariaBusy = null), 5000);
});
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  const filled = [...formData].filter(([, value]) => value);
  for (const name of new Set(formData.keys())) formData.delete(name);
  for (const [name, value] of filled) formData.append(name, value);
});
addEventListener("pageshow", () => setTimeout(countSelected));

enhance(document);
if (content) {
  // A change's result is for whoever made it, not for the link that they paste.
  // This also makes Back ask for a posted page afresh, where a browser would show an error.
  const address = new URL(location.href);
  if (address.searchParams.has("done")) address.searchParams.delete("done");
  history.replaceState(history.state, "", address);
  const once = document.querySelector("#confirm [name=once]");
  if (once && history.state?.once) once.value = history.state.once;
  updateCommand();
  addEventListener("pointerdown", () => (page.isPressed = true));
  for (const ending of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
    addEventListener(ending, () => setTimeout(() => (page.isPressed = false)));
  }
  setInterval(show, 1000);
  if (content.dataset.freshness === "live") keepFresh();
}
