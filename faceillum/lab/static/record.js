// The kernel rewrites the saved record, but a page that has been reloaded no longer hears it.
// So the record is also written from here, straight into JupyterLab's document.
const WIDGET = "application/vnd.jupyter.widget-view+json";

function initialize({ model }) {
  const { context } = model.widget_manager; // only JupyterLab and Notebook have one

  function write() {
    const record = model.get("record");
    for (const { outputs } of context?.model.cells ?? []) {
      for (let index = 1; index < outputs?.length; index++) {
        const ours = outputs.get(index - 1).data[WIDGET]?.model_id === model.get("controls");
        if (ours && outputs.get(index).data["text/html"] !== record["text/html"]) {
          outputs.set(index, { output_type: "display_data", data: record, metadata: {} });
        }
      }
    }
  }

  model.on("change:record", write);
  write();

  // Papermill stores its run's widgets, pictures and all, where no later run would replace them.
  const stored = JSON.stringify(context?.model.getMetadata("widgets") ?? "");
  if (stored.includes("faceillum-controls") && !stored.includes(model.get("controls"))) {
    context.model.deleteMetadata("widgets");
  }

  // JupyterLab marks controls as dead when their kernel restarts, but not when it is shut down.
  context?.sessionContext.kernelChanged.connect(async () => {
    (await model.widget_manager.get_model(model.get("controls"))).comm_live = false;
  });
}

export default { initialize };
