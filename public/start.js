import start from "../pulsarscope-app.js";

// A static host sends no policy. It is added here, not in the page, where it would also block the
// reload script that `trunk serve` puts there.
const policy = document.createElement("meta");
policy.httpEquiv = "Content-Security-Policy";
policy.content = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; base-uri 'none'";
document.head.append(policy);

const notice = document.getElementById("starting");
try {
  await start();
  notice?.remove();
} catch (error) {
  notice?.replaceChildren(`pulsarscope could not start: ${String(error)}`);
}
