// Runs in an annotator's browser, before Label Studio's own scripts: the bar, and the connection.
(() => {
  const [, base, project] = location.pathname.match(/^(.*)\/projects\/(\d+)/);
  const send = window.fetch.bind(window);
  const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  const element = (tag, fields) => Object.assign(document.createElement(tag), fields);
  // Label Studio loads a link without a target into the running page.
  const link = (textContent, path, target = "_top") => element("a", { textContent, href: base + path, target });
  const list = `/projects/${project}/data`, queue = `${list}?labeling=1`;

  const count = element("b", { id: "audit-count" });
  const bar = element("div", { id: "audit-bar" });
  const warning = element("div", { id: "audit-warning", role: "alert" });
  const shutOut = element("div", { id: "audit-shut-out", role: "alert" });
  const notice = element("div", { id: "audit-notice", role: "status" });
  const ended = element("div", { id: "audit-ended", role: "status" });

  // The task that is open. The server gives a deleted one's number out again, hence its time.
  let open = null, news = sessionStorage.auditNews, saving = false, leaving = false;
  delete sessionStorage.auditNews;
  const named = () => (open ? { "X-Task": `${open.id} ${open.created_at}` } : {});

  function opened(task) {
    open = task?.id ? task : null;
    const note = open?.skip_note ? ` Your note: ${open.skip_note}` : "";
    const skipped = typeof open?.skip_note === "string" && `You skipped this answer before.${note}`;
    notice.textContent = [news, skipped].filter(Boolean).join(" ");
    news = "";
  }

  // Loading the queue anew also rids the back arrow of the task.
  function goOn() {
    if (!leaving) location.assign(base + queue);
    sessionStorage.auditNews = "No longer needed: that answer was taken off your queue.";
    leaving = true;
    return new Promise(() => {});
  }

  // The editor takes any failed request for the end of the queue, so none may fail for good.
  window.fetch = async (address, options = {}) => {
    if (!String(address).includes("/api/")) return send(address, options);
    const method = (options.method ?? "GET").toUpperCase();
    const saves = /annotations/.test(address) && method !== "GET";
    const loads = /id=next_task|\/api\/tasks\/\d+\/?(\?|$)/.test(address);
    const headers = new Headers(options.headers);
    if (saves) Object.entries(named()).forEach((header) => headers.set(...header));
    for (let failed = false; ; failed = true) {
      saving ||= saves;
      const reply = await send(address, { ...options, headers }).catch((error) => {
        if (error.name === "AbortError") throw error;
      });
      const refused = reply?.status === 401 || (reply?.status === 403 && (saves || loads));
      const state = refused && (await showProgress());
      if (state && reply.status === 403 && (loads || state.gone)) return goOn();
      if (reply && reply.status < 500 && (!refused || (state && reply.status === 403))) {
        if (saves) saving = false;
        if (failed || saves) warning.textContent = "";
        if (saves && !reply.ok) warning.textContent = "Your label was not saved. Reload this page.";
        if (saves && reply.ok && method === "PATCH") news = "Your change is saved.";
        if (saves && reply.ok && !/"was_cancelled":true/.test(options.body)) dispatchEvent(new Event("audit-labelled"));
        if (saves) showProgress();
        if (loads) opened(await reply.clone().json().catch(() => null));
        return reply;
      }
      if (refused) warning.textContent = ""; // The page says who must log in.
      else if (saves) warning.textContent = "Your label was not saved. Keep this page open: it tries again.";
      else warning.textContent ||= "The server cannot be reached. This page tries again.";
      await pause(2);
    }
  };
  addEventListener("beforeunload", (event) => {
    if (warning.textContent.includes("Keep this page open")) event.preventDefault();
  });

  // Gives the state of the queue, unless the annotator is no longer logged in to it.
  let firstForm;
  async function showProgress() {
    const asked = open, path = `${base}/labelaudit-progress?project=${project}`;
    const reply = await send(path, { headers: named() }).catch(() => null);
    const state = await reply?.json().catch(() => null);
    if (reply?.ok) shutOut.replaceChildren();
    else if (state?.left_the_team) shutOut.textContent = "You are no longer on this round's team. The labels that you submitted are kept.";
    else if ([401, 403].includes(reply?.status) && !shutOut.childElementCount) {
      const why = reply.status === 401 ? "Your password was reset, or you were logged out." : "Someone else has logged in here.";
      shutOut.replaceChildren(`${why} `, link("Log in again", "/logout", "_blank"), " in a new tab, and this page goes on.");
    }
    if (!(reply?.ok && state)) return null;
    const { total, done, given_up, left, form, gone, ending } = state;
    ended.textContent = ending ?? "";
    if (form !== (firstForm ??= form) && !saving) location.reload(); // The task has been changed.
    if (gone && asked === open && !saving) goOn();
    const rest = (left ? `, ${left} left` : "") + (given_up ? `, ${given_up} skipped` : "");
    count.textContent = `${done}${ending ? "" : ` of ${total}`} labelled${rest}`;
    if (left && document.querySelector(".lsf-sub__result")) location.reload();
    return state;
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

  addEventListener("DOMContentLoaded", () => {
    const who = element("span", { textContent: window.APP_SETTINGS.user.email });
    bar.append(count, link("Queue", queue), link("All answers", list), who, link("Log out", "/logout"));
    const top = element("div", { id: "audit-top" });
    top.append(bar, shutOut, warning, ended, notice);
    document.body.prepend(top);
    const fit = () => document.body.style.setProperty("--audit-top", `${top.offsetHeight}px`);
    new ResizeObserver(fit).observe(top);
    showProgress();
    setInterval(showProgress, 3000);
  });
})();
