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

  // Only the view whose button was pressed saves the file.
  let waiting = false;
  download.onclick = () => {
    waiting = true;
    model.send({ kind: "download" });
  };
  model.on("msg:custom", ({ name }, buffers) => {
    if (!waiting) return;
    waiting = false;
    const link = make("a", { href: URL.createObjectURL(new Blob(buffers)), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}

export default { render };
