const live = document.getElementById("live"), problem = document.getElementById("problem");

async function refresh() {
  const main = document.querySelector("main");
  // A new page would take away what the reader has selected, or reached with the keyboard.
  if (!live.checked || document.hidden || !getSelection().isCollapsed || main.querySelector(":focus-visible")) return;
  // A request may not carry the password that the page's address has.
  const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(10000) });
  const text = await response.text();
  if (!response.ok) throw new Error(text.slice(0, 200));
  const next = new DOMParser().parseFromString(text, "text/html").querySelector("main");
  if (!next) throw new Error("Another page answered.");
  main.replaceWith(next);
  problem.textContent = "";
}

(async () => {
  for (;;) {
    await new Promise(resolve => setTimeout(resolve, 2000));
    await refresh().catch(error => problem.textContent = "This is out of date. " + error.message);
  }
})();
