const all = (selector) => [...document.querySelectorAll(selector)];
const selects = new Map(all("nav select").map((select) => [select.name, select]));

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function show({ slots, pictures }) {
  for (const element of all("[data-slot]")) {
    const slot = slots[element.dataset.slot];
    const key = slot?.dims.map((dim) => selects.get(dim).selectedIndex).join();
    if (slot && key !== element.dataset.key) {
      const none = element.matches(".alerts") ? "" : '<p class="quiet">No result for these settings.</p>';
      element.innerHTML = slot.views[key] ?? none;
      element.dataset.key = key;
      element.classList.toggle("empty", !(key in slot.views));
    }
  }
  for (const image of all("img[data-picture]:not([src])")) {
    image.src = `data:image/webp;base64,${pictures[image.dataset.picture]}`;
  }
  for (const label of all("[data-dims]")) {
    const dims = label.dataset.dims.split(" ").filter(Boolean);
    label.textContent = dims.map((dim) => `${dim}=${selects.get(dim).value}`).join(" ");
  }
  const model = selects.get("model").value;
  for (const element of all("[data-model]")) {
    element.classList.toggle("other", model !== "" && element.dataset.model !== model);
  }
  for (const reason of all("[data-untrained]")) reason.hidden = reason.dataset.untrained !== model;
  document.body.classList.toggle("untrained", all(".reason:not([hidden])").length > 0);
  // Where a job failed, its cause stands in for the sections that it would have filled.
  for (const section of all("section:has([data-slot])")) {
    section.hidden = all(".error").length > 0 && !section.querySelector("[data-slot]:not(.empty)");
  }
  for (const link of all("nav a")) link.hidden = !document.querySelector(link.hash).offsetParent;
  fit();
}

// Each table and figure shows the first of its forms that need not scroll, or else the narrowest.
function fit() {
  const scrolls = (form) => [form, ...form.querySelectorAll(".scrolls")].some((box) => box.scrollWidth > box.clientWidth + 1);
  for (const { children: forms } of all(".fits")) {
    for (const chosen of forms) {
      for (const form of forms) form.classList.toggle("shown", form === chosen);
      if (!scrolls(chosen)) break;
    }
  }
}

function save(button) {
  const image = button.closest("figure").querySelector("svg");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(image)], { type: "image/svg+xml" }));
  link.download = button.dataset.file.split("/").slice(1).join("_");
  link.click();
}

// The choice is kept in the address, so that Back, reload and bookmarks all show what it says.
function followAddress() {
  const chosen = new URLSearchParams(location.search);
  for (const [name, select] of selects) {
    const options = [...select.options];
    (options.find((option) => option.value === chosen.get(name)) ?? options.find((option) => option.defaultSelected) ?? options[0]).selected = true;
  }
  show(views);
}

const [form, dialog] = [document.querySelector("nav form"), document.querySelector("dialog")];
document.addEventListener("click", ({ target }) => {
  if (target.matches(".save")) save(target);
  if (target.closest("main .case")) {
    document.getElementById("enlarged").replaceChildren(target.closest(".case").cloneNode(true));
    dialog.showModal();
  }
});
dialog.addEventListener("input", ({ target }) => dialog.style.setProperty("--gain", target.value));
addEventListener("resize", fit);
addEventListener("toggle", fit, true);
addEventListener("beforeprint", () => all("[data-slot] details").forEach((folded) => (folded.open = true)));
new ResizeObserver(([{ target }]) => document.documentElement.style.setProperty("--bar", `${target.offsetHeight}px`)).observe(form.parentElement);

const views = await unpack(document.getElementById("views").textContent);
followAddress();
addEventListener("popstate", followAddress);
form.addEventListener("change", () => {
  history.pushState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  show(views);
  document.querySelector(".error, .reason:not([hidden])")?.scrollIntoView({ block: "nearest" });
});
document.body.classList.add("ready");
