// A picture with a lamp on it. Its width spans the azimuths, and its height the elevations.
const SLIP = 4; // pixels that a hand moves during a click

function render({ model, el }) {
  const picture = Object.assign(document.createElement("img"), { className: "widget-image" });
  const lamp = Object.assign(document.createElement("div"), { className: "faceillum-lamp" });
  picture.draggable = false;
  picture.alt = "Drag the lamp over this picture";
  el.classList.add("faceillum-pad");
  el.append(picture, lamp);
  const [across, up] = model.get("reach");
  const within = (share) => Math.max(-1, Math.min(1, share));

  function showPicture() {
    const old = picture.src;
    picture.src = URL.createObjectURL(new Blob([model.get("picture")], { type: "image/jpeg" }));
    URL.revokeObjectURL(old);
  }

  function showLamp() {
    const [azimuth, elevation] = model.get("value");
    lamp.style.left = `${50 - 50 * within(azimuth / across)}%`;
    lamp.style.top = `${50 - 50 * within(elevation / up)}%`;
    lamp.hidden = !model.get("lit");
  }

  // The widget machinery sends only the newest place while the kernel is busy, so no lag builds up.
  function drag(event) {
    const box = picture.getBoundingClientRect();
    const signed = (share) => within(1 - 2 * share);
    model.set("value", [
      Math.round(across * signed((event.clientX - box.left) / box.width)),
      Math.round(up * signed((event.clientY - box.top) / box.height)),
    ]);
    model.save_changes();
  }

  // A click alone leaves the lamp where it is.
  let pressed = null;
  el.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    el.setPointerCapture(event.pointerId);
    pressed = event;
  });
  el.addEventListener("pointermove", (event) => {
    if (!el.hasPointerCapture(event.pointerId)) return;
    if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) < SLIP) return;
    pressed = null;
    drag(event);
  });
  model.on("change:picture", showPicture);
  model.on("change:value", showLamp);
  model.on("change:lit", showLamp);
  showPicture();
  showLamp();
}

export default { render };
