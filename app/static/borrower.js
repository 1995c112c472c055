// Sends the form in place, and notes the entries in the tab's own history: {sent, typed}, the post that gave this step
// and what has been typed since. So reload, Back and a failed send lose nothing. The page works without any of it.
"use strict";

const address = location.pathname;
const pages = new Map([[null, { main: document.querySelector("main").cloneNode(true), title: document.title }]]);
let step = history.state ?? { sent: null, typed: null };
let shown = null; // the post whose page is on screen
let unedited = null; // that page's form as it came
let sending = null;

const figures = () => document.getElementById("figures");
const controls = () => [...figures().querySelectorAll("input, select")];
const encode = (form) => new URLSearchParams(new FormData(form)).toString();

function note(next) {
  step = next;
  history.replaceState(step, "");
}

function fill(body) {
  const entries = new URLSearchParams(body);
  for (const control of controls()) {
    if (control.type === "radio") control.checked = entries.get(control.name) === control.value;
    else control.value = entries.get(control.name) ?? "";
  }
  for (const guesses of figures().querySelectorAll(".guesses:has(:checked)")) guesses.open = true;
}

function show(sent) {
  const { main, title } = pages.get(sent);
  document.querySelector("main").replaceWith(document.importNode(main, true));
  document.title = title;
  [shown, unedited] = [sent, encode(figures())];
  figures().setAttribute("autocomplete", "off"); // the browser need not remember what the history holds
}

// Gives what went wrong, if anything. Only our own page with its form is an answer: a proxy's error page is not.
async function fetchPage(body) {
  const sent = fetch(address, { method: "POST", body: new URLSearchParams(body) });
  const html = await sent.then((response) => response.text()).catch(() => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!page.getElementById("figures")) {
    return page.querySelector("main .empty h1 + p")?.textContent ?? "The server could not be reached.";
  }
  pages.set(body, { main: page.querySelector("main"), title: page.title });
}

function complain(cause) {
  document.getElementById("failed")?.remove();
  const notice = Object.assign(document.createElement("p"), { id: "failed", className: "notice error", role: "alert" });
  notice.textContent = `${cause} Your entries are still here, and you can send them again.`;
  figures().querySelector(":scope > button").before(notice);
  notice.scrollIntoView({ block: "center" });
}

async function send(form) {
  const body = encode(form);
  if (body === sending) return; // a double tap
  // A second tap may also land on the page that the first one brought, which answers the same entries.
  if (shown === null || body !== unedited) {
    sending = body;
    const failure = await fetchPage(body);
    if (sending !== body) return; // overtaken by other entries, or by Back
    sending = null;
    if (failure) return complain(failure);
    if (shown !== null) note({ sent: shown, typed: null }); // an answer keeps the figures that gave it
    history.pushState((step = { sent: body, typed: null }), "", address);
    show(body);
  }
  scrollTo(0, 0);
  const heading = Object.assign(document.querySelector("h1"), { tabIndex: -1 });
  (document.querySelector("main [autofocus]") ?? heading).focus();
}

async function restore() {
  const { sent, typed } = step;
  if (!pages.has(sent)) {
    show(null);
    fill(typed ?? sent); // at once, and for good if the server does not answer
    const failure = await fetchPage(sent);
    if (step.sent !== sent) return;
    if (failure) return complain(failure);
  }
  show(sent);
  if (step.typed !== null) fill(step.typed);
}

addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target);
});

// The second tap of two must not press a button of the page that the first one brought.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());

addEventListener("input", ({ target }) => {
  // A number and a description exclude each other: the later one stands.
  for (const guesses of figures().querySelectorAll(".guesses")) {
    const box = controls().find((control) => control.name === guesses.dataset.for);
    if (guesses.contains(target)) box.value = "";
    else if (target === box) for (const radio of guesses.querySelectorAll("input")) radio.checked = false;
  }
  note({ sent: step.sent, typed: encode(figures()) });
});

addEventListener("popstate", ({ state }) => {
  if (state === null) return note(step); // a link within the page
  sending = null;
  step = state;
  restore();
});

if (history.state) restore();
else note({ sent: null, typed: encode(figures()) });
figures().setAttribute("autocomplete", "off");
