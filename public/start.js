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

function spellOut(node) {
  if (!node?.nodeValue || node.parentNode?.nodeName === "TEXTAREA") return;
  const shown = node.nodeValue.replace(HIDDEN, (hidden) => `\\u{${hidden.charCodeAt(0).toString(16)}}`);
  if (shown !== node.nodeValue) node.nodeValue = shown;
}

function spellOutAll(node) {
  spellOut(node);
  for (const name of LABELS) if (node.hasAttribute?.(name)) spellOut(node.getAttributeNode(name));
  for (let child = node.firstChild; child; child = child.nextSibling) spellOutAll(child);
}

new MutationObserver((changes) => {
  for (const { target, attributeName, addedNodes } of changes) {
    spellOut(attributeName ? target.getAttributeNode(attributeName) : target);
    addedNodes.forEach(spellOutAll);
  }
}).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: LABELS });

const notice = document.getElementById("starting");
try {
  await start();
  notice?.remove();
} catch (error) {
  notice?.replaceChildren(`pulsarscope could not start: ${String(error)}`);
}
