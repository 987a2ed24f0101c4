// Runs in an annotator's browser, before Label Studio's own scripts.
(() => {
  const [, base, project] = location.pathname.match(/^(.*)\/projects\/(\d+)/);
  const send = window.fetch.bind(window);
  const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  const element = (tag, fields) => Object.assign(document.createElement(tag), fields);
  // Label Studio loads a link without a target into the running page.
  const link = (textContent, path) => element("a", { textContent, href: base + path, target: "_top" });

  const count = element("b", { id: "audit-count" });
  const warning = element("div", { id: "audit-warning", role: "alert" });
  const bar = element("div", { id: "audit-bar" });

  // The editor takes any failed request for the end of the queue, so none may fail for good.
  window.fetch = async (address, options = {}) => {
    if (!String(address).includes("/api/")) return send(address, options);
    const saves = /annotations/.test(address) && (options.method ?? "GET").toUpperCase() !== "GET";
    for (let failed = false; ; failed = true) {
      const reply = await send(address, options).catch((error) => {
        if (error.name === "AbortError") throw error;
      });
      if (reply && reply.status < 500) {
        if (failed || saves) warning.textContent = "";
        if (saves && !reply.ok) warning.textContent = "Your label was not saved. Reload this page.";
        if (saves) showProgress();
        return reply;
      }
      if (saves) warning.textContent = "Your label was not saved. Keep this page open: it tries again.";
      else warning.textContent ||= "The server cannot be reached. This page tries again.";
      await pause(2);
    }
  };
  addEventListener("beforeunload", (event) => {
    if (warning.textContent.includes("Keep this page open")) event.preventDefault();
  });

  let firstForm;
  async function showProgress() {
    const reply = await send(`${base}/labelaudit-progress?project=${project}`).catch(() => null);
    if (!reply?.ok) return;
    const { total, done, skipped, left, form } = await reply.json();
    if (form !== (firstForm ??= form)) location.reload(); // The task has been changed.
    count.textContent = `${done} of ${total} labelled${skipped ? `, ${skipped} skipped` : ""}`;
    if (left && document.querySelector(".lsf-sub__result")) location.reload();
  }

  // No drafts, no panel of regions, and none of the buttons that the server would refuse.
  const unwanted = ["side-column", "annotations:add-new", "annotations:delete", "annotations:view-all"];
  let Editor;
  Object.defineProperty(window, "LabelStudio", {
    get: () => Editor,
    set(Stock) {
      Editor = new Proxy(Stock, {
        construct(_, [root, options]) {
          options.onSubmitDraft = async () => ({});
          const skip = options.onSkipTask;
          options.onSkipTask = (store, ...rest) => {
            store.annotationStore.selected.beforeSend(); // Takes a note that is still being typed.
            return skip(store, ...rest);
          };
          options.interfaces = options.interfaces.filter((name) => !unwanted.includes(name));
          options.messages = { ...options.messages, NO_NEXT_TASK: "You have finished" };
          return new Stock(root, options);
        },
      });
    },
  });

  addEventListener("keydown", (event) => {
    const page = document.querySelector(".lsf-main-content");
    const step = { ArrowDown: 0.1, ArrowUp: -0.1, PageDown: 0.6, PageUp: -0.6 }[event.key];
    if (!step || !page || event.target.matches("textarea, input[type=text]")) return;
    page.scrollBy(0, step * page.clientHeight);
    event.preventDefault();
    event.stopPropagation();
  }, true);

  addEventListener("DOMContentLoaded", () => {
    const who = element("span", { textContent: window.APP_SETTINGS.user.email });
    const list = `/projects/${project}/data`;
    bar.append(count, link("Queue", `${list}?labeling=1`), link("All answers", list));
    bar.append(who, link("Log out", "/logout"));
    document.body.prepend(bar, warning);
    showProgress();
    setInterval(showProgress, 3000);
  });
})();
