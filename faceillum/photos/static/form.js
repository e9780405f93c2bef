// Text boxes that are sent together on Enter, so that the kernel never acts on half of what was typed.
function render({ model, el }) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const inputs = {};
  el.classList.add("faceillum-form");

  function enter(label) {
    const texts = Object.entries(inputs).map(([name, input]) => [name, input.value]);
    model.send({ label, texts: Object.fromEntries(texts) });
  }

  for (const [label, placeholder] of Object.entries(model.get("boxes"))) {
    const value = model.get("texts")[label] ?? "";
    inputs[label] = make("input", { type: "text", placeholder, value, ariaLabel: label });
    inputs[label].onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing) enter(label);
    };
    el.append(make("span", { textContent: label }), inputs[label]);
  }
  const button = make("button", { className: "jupyter-button", textContent: model.get("button") });
  button.onclick = () => enter(Object.keys(inputs)[0]);
  el.append(button);

  function enable() {
    for (const one of [button, ...Object.values(inputs)]) one.disabled = model.get("disabled");
  }
  model.on("change:disabled", enable);
  enable();
}

export default { render };
