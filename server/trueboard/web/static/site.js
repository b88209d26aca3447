// Every page works without this. It refreshes the board, keeps a form's files, and stops a double click.
"use strict";

const REFRESH_MS = 10000;

async function pageFrom(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function replaceKeepingFocus(region, fresh) {
  const focused = [...region.querySelectorAll("a")].indexOf(document.activeElement);
  region.replaceWith(fresh);
  fresh.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
}

// max-stale lets a busy server answer with the board that it worked out a moment ago.
const pollHeaders = { Accept: "text/html", "Cache-Control": "max-stale=10" };

async function refresh() {
  const response = await fetch(location.href, { headers: pollHeaders, signal: AbortSignal.timeout(30000) });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(response.statusText);
  const page = await pageFrom(response);
  pollHeaders["If-None-Match"] = response.headers.get("ETag") ?? "";
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    // What the reader has unfolded stays so.
    const folds = fresh?.querySelectorAll("details") ?? [];
    region.querySelectorAll("details").forEach((each, at) => folds[at]?.toggleAttribute("open", each.open));
    if (fresh && !fresh.isEqualNode(region)) replaceKeepingFocus(region, fresh);
  }
}

// It ends when the competition closes, since the regions that then arrive are no longer marked live.
async function keepFresh(status) {
  const say = (text) => status.textContent === text || (status.textContent = text);
  say("It refreshes by itself.");
  while (document.querySelector("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    if (document.hidden) continue;
    await refresh().then(
      () => say("It refreshes by itself."),
      () => say("It cannot be refreshed, and may be out of date."),
    );
  }
  say("");
}

function alertOf(text) {
  return Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", tabIndex: -1, textContent: text });
}

// After a question or a review the files wait on the server, which answers 410 if it has let them go.
function withoutWaitingFiles(body) {
  for (const [name, value] of [...body]) if (value instanceof File && body.has("upload")) body.delete(name);
  return body;
}

// A new page would empty the form's file inputs, so only the part that answers it is replaced.
async function sendInPlace(form, button) {
  const outcome = document.getElementById(form.dataset.inPlace);
  try {
    const send = (body) => fetch(form.action, { method: "POST", body, headers: { Accept: "text/html" } });
    let response = await send(withoutWaitingFiles(new FormData(form, button)));
    if (response.status === 410) response = await send(new FormData(form, button));
    if (response.redirected) return location.assign(response.url);
    const page = await pageFrom(response);
    const answer = page.getElementById(outcome.id);
    answer?.querySelector("noscript")?.remove();
    answer?.firstElementChild.removeAttribute("autofocus"); // it is focused below
    outcome.replaceChildren(...(answer?.children ?? [alertOf(page.querySelector("[role=alert]").textContent)]));
  } catch {
    outcome.replaceChildren(alertOf("The form could not be sent. If you have changed a file, choose it again."));
  }
  form.ariaBusy = null;
  outcome.firstElementChild.focus({ preventScroll: true });
  outcome.scrollIntoView();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.dataset.inPlace) {
    event.preventDefault();
    sendInPlace(form, event.submitter);
  }
});

// Going back to a page, or stopping its upload, must leave its forms usable.
function freeForms() {
  for (const form of document.forms) if (!form.dataset.inPlace) form.ariaBusy = null;
}
addEventListener("pageshow", freeForms);
window.navigation?.addEventListener("navigateerror", freeForms);

document.addEventListener("input", ({ target }) => {
  if (target.form?.ariaBusy) freeForms();
  // A review or a question is about the settings as they were.
  const answer = document.getElementById(target.form?.dataset.inPlace)?.querySelector("section");
  if (!answer?.contains(target)) answer?.remove();
  // The server hangs up on a file that is too large, and a browser then shows no reason.
  if (target.dataset.mostBytes) {
    const isTooLarge = [...target.files].reduce((sum, each) => sum + each.size, 0) > Number(target.dataset.mostBytes);
    target.setCustomValidity(isTooLarge ? "This file is too large to be a submission here." : "");
  }
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

// A form that is sent after the sign-in has ended is refused unread, so its text is kept here until the host is back.
if (document.querySelector("[data-signed-out]")) sessionStorage.draftWasRefused = "true";
for (const form of document.querySelectorAll("[data-keeps-draft]")) {
  const key = form.getAttribute("action");
  const draft = sessionStorage.draftWasRefused ? JSON.parse(sessionStorage[key] ?? "[]") : [];
  for (const [name, value] of draft) if (form.elements[name]) form.elements[name].value = value;
  sessionStorage.removeItem("draftWasRefused");
  sessionStorage.removeItem(key);
  form.addEventListener("submit", () => (sessionStorage[key] = JSON.stringify([...new FormData(form)])));
}

const freshness = document.getElementById("freshness");
if (freshness) keepFresh(freshness);
