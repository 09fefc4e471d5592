// Dialogs, ticks, menus, chart tips, keys and preferences. Every action also works without this file.
(() => {
  const REPEAT_MS = 700;
  const root = document.documentElement;
  const [dialog, notices, tip] = ["dialog", "notices", "tip"].map((id) => document.getElementById(id));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const refresh = () => document.dispatchEvent(new Event("refresh"));
  const on = (type, selector, handle, capture = false) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, capture);
  const stop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  root.classList.add("scripted");

  // The second half of a double click may land on the next row, or on a form with a fresh token.
  let sent = { action: "", at: 0 };
  on("click", "form[method=post] button", (_, event) => event.detail > 1 && stop(event), true);
  on("submit", "td form[method=post], .heading form[method=post]", (form, event) => {
    const action = form.getAttribute("action");
    if (action === sent.action && event.timeStamp - sent.at < REPEAT_MS) return stop(event);
    sent = { action, at: event.timeStamp };
  }, true);

  // Dialogs
  function closeDialog() {
    dialog.close();
    // Emptying it ends a pending preview, and work that goes on in steps.
    htmx.swap({ text: "", target: dialog, swap: "innerHTML", sourceElement: dialog });
  }
  function showProblem(textContent) {
    const problem = Object.assign(document.createElement("p"), { textContent, role: "alert" });
    problem.className = dialog.open ? "callout bad" : "notice bad";
    notices.replaceChildren();
    dialog.querySelector("[role=alert]")?.remove();
    if (dialog.open) dialog.querySelector("header").after(problem);
    else notices.append(problem);
  }
  document.addEventListener("htmx:before:swap", (event) => {
    const { sourceElement, hx } = event.detail.ctx;
    if (hx?.retarget === "#dialog" && !sourceElement.isConnected && !dialog.open) event.preventDefault();
  });
  document.addEventListener("htmx:after:swap", (event) => {
    const { hx } = event.detail.ctx;
    if (hx?.retarget === "#dialog") {
      for (const menu of all(".menu[open]")) menu.open = false;
      notices.replaceChildren();
      if (!dialog.open) dialog.showModal();
      dialog.querySelector("[autofocus]")?.focus();
    } else if (hx?.retarget === "#notices" && notices.querySelector(".bad")) {
      showProblem(notices.textContent);
    }
    showTicks();
  });
  document.addEventListener("htmx:error", (event) => {
    const doubt = event.detail.ctx?.request.method === "POST" ? " Check whether that was done before you try again." : "";
    showProblem(`The dashboard's server did not answer.${doubt}`);
  });
  document.addEventListener("htmx:after:request", (event) => {
    const { hx, response } = event.detail.ctx;
    if (hx.retarget || (response.raw.ok && !response.raw.redirected)) return;
    event.preventDefault(); // a login page or a proxy's error must not be swapped in
    showProblem("That did not reach the dashboard. Reload the page: you may need to log in again.");
  });
  document.addEventListener("changed", (event) => {
    if (!document.getElementById("page").hasAttribute("data-live")) {
      return setTimeout(() => location.assign(document.querySelector("[data-close]").href), 900);
    }
    if (dialog.contains(event.target)) {
      if (event.target.querySelector("[name=confirmed]")) for (const box of all(".tick input")) box.checked = false;
      closeDialog();
    }
    refresh();
  });
  dialog.addEventListener("close", () => dialog.open || closeDialog());
  on("click", "dialog [data-close]", (_, event) => {
    event.preventDefault();
    closeDialog();
  });
  document.addEventListener("click", (event) => {
    notices.querySelector(".bad")?.remove();
    for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  });

  on("change", "#filter-menu input", (field) => (field.value = field.value.trim()));

  // Ticks
  let lastTicked;
  function showTicks() {
    const [every, count] = [document.getElementById("tick-all"), document.getElementById("ticked-count")];
    if (!every || !count) return;
    const [boxes, ticked] = [all("td.tick input").length, all("td.tick :checked").length];
    count.textContent = `${ticked} ticked`;
    every.checked = ticked > 0 && ticked === boxes;
    every.indeterminate = ticked > 0 && ticked < boxes;
  }
  on("click", ".tick input", (box, event) => {
    const boxes = all("td.tick input");
    const ends = [boxes.indexOf(lastTicked), boxes.indexOf(box)].sort((a, b) => a - b);
    const range = event.shiftKey && ends[0] >= 0 ? boxes.slice(ends[0], ends[1] + 1) : [];
    for (const other of box.id === "tick-all" ? boxes : range) other.checked = box.checked;
    lastTicked = box;
    showTicks();
  });

  // Chart tips
  function showTip(event) {
    const bar = event.target.closest?.(".chart a, .strip");
    tip.hidden = !bar;
    if (!bar) return;
    tip.textContent = bar.getAttribute("aria-label");
    const { left, width, top, bottom } = bar.getBoundingClientRect();
    const centred = left + width / 2 - tip.offsetWidth / 2;
    tip.style.left = `${Math.max(8, Math.min(centred, root.clientWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${top > tip.offsetHeight + 8 ? top - tip.offsetHeight - 6 : bottom + 6}px`;
  }
  for (const type of ["pointerover", "focusin", "scroll"]) document.addEventListener(type, showTip);

  // Keys
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
    const isTyping = event.target.matches("textarea, input:not([type=checkbox])");
    if (isTyping || dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    const bars = [...(event.target.closest(".chart")?.querySelectorAll("a[href]") ?? [])];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) {
      bars[bars.indexOf(event.target) + step]?.focus();
    } else if (event.key === "/" && document.getElementById("q")) {
      event.preventDefault();
      document.getElementById("q").select();
      document.getElementById("q").focus();
    } else if (/^[1-6]$/.test(event.key)) {
      all(".top nav a")[event.key - 1].click();
    }
  });

  // Preferences are cookies, so that the server draws the page right the first time.
  function remember(name, value) {
    const age = value ? 365 * 24 * 3600 : 0;
    document.cookie = `duetime_${name}=${encodeURIComponent(value)}; path=${root.dataset.root}; max-age=${age}; samesite=lax`;
  }
  on("click", "#theme", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    remember("theme", root.dataset.theme === system ? "" : root.dataset.theme);
  });
  on("click", "#zone", () => {
    remember("zone", document.cookie.includes("duetime_zone=") ? "" : Intl.DateTimeFormat().resolvedOptions().timeZone);
    location.reload();
  });

  // Catch up with what was done before this file had loaded.
  htmx.process(document.body);
  const search = document.getElementById("q");
  if (search && search.value !== search.defaultValue) search.dispatchEvent(new Event("input", { bubbles: true }));
  showTicks();
})();
