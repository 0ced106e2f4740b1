// The HTML comes from Python, already escaped. This file only reports clicks and saves files.
const TARGETS = ["edge", "node", "individual", "background"];

function clickedTargets(element) {
  const found = TARGETS.map((key) => [key, element.closest(`[data-${key}]`)?.dataset[key]]);
  return Object.fromEntries(found.filter(([, value]) => value !== undefined));
}

function save({ name, type, text }) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Downloads belong to the model, so that two views of one explorer save one file.
function initialize({ model }) {
  model.on("msg:custom", save);
}

function render({ model, el }) {
  const draw = () => {
    el.innerHTML = model.get("value");
  };
  el.classList.add("icsl-clickable");
  el.addEventListener("click", (event) => {
    const clicked = clickedTargets(event.target);
    if (Object.keys(clicked).length) model.send({ clicked });
  });
  model.on("change:value", draw);
  draw();
  return () => model.off("change:value", draw);
}

export default { initialize, render };
