// Runs in an annotator's browser: moving among units, further keys, and a hint for a missing choice.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const UNANSWERED = ".criterion:not(:has(:checked))";
  const SUBMIT = "button[name=submit], button[name=update]";
  const units = () => all(".unit:has(.criterion)");
  const current = () => document.querySelector(".unit.current");
  const stop = (event) => (event.preventDefault(), event.stopImmediatePropagation());

  function moveTo(unit, scroll = true) {
    if (!unit) return;
    current()?.classList.remove("current");
    unit.classList.add("current");
    if (scroll) unit.scrollIntoView();
  }

  // The choices for an answer's units can be an hour's work, so they outlast a reload or a skip.
  // They are kept by each control's name, since the form may gain a class meanwhile.
  const controls = () => Htx.annotationStore.selected.names;
  const draft = () => `audit draft ${location.pathname} ${Htx.task.dataObj._check}`;
  const typed = (note) => [...note.regions.map((each) => each._value), note._value].join(" ").trim();
  function keepDraft() {
    if (!current()) return;
    const choices = [...controls().values()].filter((each) => each.type === "choices");
    const chosen = choices.map((each) => [each.name, each.selectedValues()]).filter(([, x]) => x.length);
    const note = typed(controls().get("note"));
    if (chosen.length || note) localStorage.setItem(draft(), JSON.stringify({ chosen, note }));
  }
  function restoreDraft() {
    const { chosen, note } = JSON.parse(localStorage[draft()] ?? "{}");
    if (!chosen || document.querySelector(".criterion :checked")) return;
    for (const [name, values] of chosen) {
      controls().get(name)?.setResult(values);
      controls().get(name)?.updateResult();
    }
    if (!typed(controls().get("note"))) controls().get("note").setValue(note);
    setTimeout(() => moveTo(document.querySelector(UNANSWERED)?.closest(".unit")));
  }
  for (const kind of ["click", "keydown", "input"]) addEventListener(kind, () => setTimeout(keepDraft), true);
  addEventListener("pagehide", keepDraft); // A busy page may not have come to its timers yet.
  addEventListener("audit-labelled", () => localStorage.removeItem(draft()));

  // Every new form starts at its first unit that lacks a label.
  new MutationObserver(() => {
    if (current() || !units().length) return;
    moveTo(units()[0], false);
    setTimeout(restoreDraft);
  }).observe(document, { childList: true, subtree: true });

  // Label Studio would open a dialog.
  function isComplete() {
    const lacking = document.querySelector(UNANSWERED);
    if (lacking) {
      lacking.closest(".audit").classList.add("hinting");
      moveTo(lacking.closest(".unit"));
    }
    return !lacking;
  }

  function choose(key) {
    const unit = current(), hint = unit && all("kbd", unit).find((each) => each.textContent === `[${key}]`);
    if (!hint) return false;
    const box = hint.closest("label").querySelector("input");
    const others = all(UNANSWERED, unit).filter((each) => !each.contains(box));
    if (!box.checked) box.click();
    if (!others.length) moveTo(units()[units().indexOf(unit) + 1]);
    return true;
  }

  addEventListener("click", (event) => {
    if (event.target.closest(SUBMIT) && !isComplete()) stop(event);
    if (event.isTrusted) moveTo(event.target.closest(".unit:has(.criterion)"), false);
  }, true);

  addEventListener("keydown", (event) => {
    const page = document.querySelector(".lsf-main-content");
    if (!page || !document.querySelector(".audit")) return;
    const typing = event.target.matches("textarea, input[type=text]");
    const command = event.ctrlKey || event.metaKey;
    const submits = command && event.key === "Enter";
    const skips = (event.ctrlKey && event.key === " ") || (event.altKey && event.key === "Enter");
    if (typing && (submits || skips)) event.target.blur();
    if (submits && !isComplete()) return stop(event);
    if (typing && (submits || skips)) {
      setTimeout(() => document.querySelector(submits ? SUBMIT : "button[aria-label=skip-task]").click());
      return stop(event);
    }
    if (typing || command || event.altKey) return;
    const scroll = { ArrowDown: 0.1, ArrowUp: -0.1, PageDown: 0.6, PageUp: -0.6 }[event.key];
    const step = current() && { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    // By its code, as Label Studio reads a key, so that the digits work on any keyboard layout.
    const code = event.keyCode > 90 ? event.key : String.fromCharCode(event.keyCode);
    if (scroll) page.scrollBy(0, scroll * page.clientHeight);
    else if (step) moveTo(units()[units().indexOf(current()) + step]);
    else if (event.repeat || !choose((event.shiftKey ? "shift+" : "") + code.toLowerCase())) return;
    stop(event);
  }, true);
})();
