import start from "../pulsarscope-app.js";

// A static host sends no policy. It is added here, not in the page, where it would also block the
// reload script that `trunk serve` puts there.
const policy = document.createElement("meta");
policy.httpEquiv = "Content-Security-Policy";
policy.content = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; base-uri 'none'";
document.head.append(policy);

// A name or a message can hold characters that reverse the text after them, or cannot be seen. They
// are spelled out here, where every text passes before it is painted, as core's `printable` does for
// a terminal. What can be edited or is there to be copied stays as it is.
const HIDDEN = /(?![\t\n\r])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff]/gu;
const LABELS = ["title", "aria-label", "placeholder"];
const LABELLED = LABELS.map((name) => `[${name}]`).join();

const hides = (text) => text?.search(HIDDEN) >= 0;
const spelled = (text) => text.replace(HIDDEN, (hidden) => `\\u{${hidden.charCodeAt(0).toString(16)}}`);

function spellOutText(node) {
  if (node.nodeName === "TEXTAREA" || node.parentNode?.nodeName === "TEXTAREA" || !hides(node.textContent)) return;
  if (node.nodeValue) node.nodeValue = spelled(node.nodeValue);
  node.childNodes.forEach(spellOutText);
}

function spellOutLabel(element, name) {
  const text = element.getAttribute?.(name);
  if (hides(text)) element.setAttribute(name, spelled(text));
}

function spellOutAll(node) {
  spellOutText(node);
  for (const element of [node, ...(node.querySelectorAll?.(LABELLED) ?? [])]) for (const name of LABELS) spellOutLabel(element, name);
}

new MutationObserver((changes) => {
  for (const { type, target, attributeName, addedNodes } of changes) {
    if (attributeName) spellOutLabel(target, attributeName);
    else if (type === "childList") addedNodes.forEach(spellOutAll);
    else spellOutText(target);
  }
}).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: LABELS });

document.addEventListener("change", ({ target }) => {
  if (target.matches(".upload")) import("./upload.js").then((module) => module.upload(target));
});

const notice = document.getElementById("starting");
try {
  await start();
  notice?.remove();
} catch (error) {
  notice?.replaceChildren(`pulsarscope could not start: ${String(error)}`);
}
