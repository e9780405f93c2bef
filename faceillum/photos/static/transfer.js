// Buttons that move whole files between the browser and the kernel.
const PIECE = 4 * 2 ** 20; // bytes: Jupyter's websocket drops a message of over 10 MiB

function render({ model, el }) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const style = "jupyter-widgets jupyter-button";
  const chooser = make("input", { type: "file", multiple: true, hidden: true });
  const upload = make("button", { className: `${style} mod-primary`, textContent: "Upload photographs" });
  const download = make("button", { className: style, textContent: "Download at full size" });
  el.classList.add("faceillum-transfer");
  el.append(chooser, upload, download);
  const enable = () => (download.disabled = !model.get("can_download"));
  model.on("change:can_download", enable);
  enable();

  upload.onclick = () => chooser.click();

  chooser.onchange = async () => {
    const files = [...chooser.files];
    chooser.value = ""; // so that the same file can be chosen again
    upload.disabled = true;
    model.send({ kind: "start" });
    for (const file of files) {
      const size = file.size;
      model.send({ kind: "file", name: file.name, size });
      try {
        for (let start = 0; size <= model.get("limit") && start < size; start += PIECE) {
          const piece = await file.slice(start, start + PIECE).arrayBuffer();
          model.send({ kind: "piece" }, undefined, [piece]);
        }
      } catch {
        // The kernel finds this file short, and says so.
      }
    }
    model.send({ kind: "end" });
    upload.disabled = false;
  };

  // Each press gets its own file, and only the view that was pressed saves it.
  const requests = new Set();
  download.onclick = () => {
    const request = String(Math.random());
    requests.add(request);
    model.send({ kind: "download", request });
  };
  model.on("msg:custom", ({ request, name }, buffers) => {
    if (!requests.delete(request)) return;
    const link = make("a", { href: URL.createObjectURL(new Blob(buffers)), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });

  // Run All scrolls to the notebook's end, and the work begins here.
  const appearing = new ResizeObserver(() => {
    if (!el.offsetHeight) return;
    appearing.disconnect();
    el.scrollIntoView({ block: "start" });
  });
  el.style.scrollMarginTop = "12px";
  appearing.observe(el);
}

export default { render };
