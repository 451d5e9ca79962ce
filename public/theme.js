// Runs before the first paint, so that a chosen theme does not flash.
try {
  document.documentElement.dataset.theme = localStorage.getItem("pulsarscope.theme") ?? "system";
} catch {
  // Storage is blocked, so the system's theme applies.
}
