// Live refresh: fetches the page again and morphs it, which keeps focus, typed text and ticks.
(() => {
  const INTERVAL_MS = 2000;
  const AIMING_MS = 1200;
  const byId = (id) => document.getElementById(id);
  let timer, newest, clickEnded, aimedAt = -Infinity;

  const isOn = () => sessionStorage.getItem("duetime_live") !== "off";
  // A search that took several steps would start again at every refresh.
  const isLongSearch = (page = document) => page.querySelector("[data-stepping]") !== null;

  function mayRefresh() {
    // Rows must not move while someone reaches for a button or copies text.
    const isBusy = performance.now() - aimedAt < AIMING_MS || !getSelection().isCollapsed;
    return isOn() && !document.hidden && !isBusy && !isLongSearch();
  }

  function showState() {
    const button = byId("live");
    if (!button) return;
    button.setAttribute("aria-pressed", isOn());
    button.classList.toggle("resting", !isOn() || isLongSearch());
    button.title = !isOn() ? "Live refresh is off" : isLongSearch() ? "Live refresh rests during a long search" : "Live refresh is on";
  }

  function showOffline(reason) {
    byId("offline").hidden = !reason;
    byId("offline").textContent = reason && `This page is not up to date. ${reason}`;
  }

  function wouldDropTick(fresh) {
    return [...document.querySelectorAll("td.tick :checked")].some((box) => !fresh.getElementById(box.id));
  }

  async function refresh(asked) {
    const request = (newest = { address: location.pathname + location.search });
    try {
      const response = await fetch(location.origin + request.address, {
        headers: { "HX-Request": "true" },
        signal: AbortSignal.timeout(30000),
      });
      const text = await response.text();
      await clickEnded;
      if (request !== newest || request.address !== location.pathname + location.search) return;
      const fresh = new DOMParser().parseFromString(text, "text/html");
      if (!fresh.getElementById("page")) {
        return showOffline(fresh.querySelector(".notice")?.textContent ?? "Reload it: you may need to log in again.");
      }
      showOffline("");
      if (!asked && (wouldDropTick(fresh) || isLongSearch(fresh) || !mayRefresh())) return;
      await htmx.swap({ text, target: byId("page"), select: "#page", swap: "outerMorph", sourceElement: document.body });
    } catch {
      showOffline("The dashboard's server does not answer.");
    }
  }

  async function tick(asked = false) {
    clearTimeout(timer);
    const started = performance.now();
    if (byId("page").hasAttribute("data-live") && (asked || mayRefresh())) await refresh(asked);
    clearTimeout(timer);
    // A slow server is asked less often.
    timer = setTimeout(tick, Math.max(INTERVAL_MS, Math.min(3 * (performance.now() - started), 10000)));
  }

  document.addEventListener("refresh", () => tick(true));
  document.addEventListener("visibilitychange", () => tick());
  document.addEventListener("htmx:after:swap", showState);
  document.addEventListener("pointermove", (event) => {
    if ((event.movementX || event.movementY) && event.target.closest?.("tbody")) aimedAt = performance.now();
  });
  document.addEventListener("pointerdown", () => {
    clickEnded = new Promise((resolve) => {
      document.addEventListener("click", () => setTimeout(resolve), { once: true });
      setTimeout(resolve, AIMING_MS); // it may be a drag
    });
  });
  document.addEventListener("click", (event) => {
    if (!event.target.closest("#live")) return;
    sessionStorage.setItem("duetime_live", isOn() ? "off" : "on");
    showState();
    tick();
  });
  showState();
  timer = setTimeout(tick, INTERVAL_MS);
})();
