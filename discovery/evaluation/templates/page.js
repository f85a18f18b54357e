const filter = document.querySelector("#filter");
const nodes = [...document.querySelectorAll(".node")];
const edges = [...document.querySelectorAll(".edge")];
const wanted = () => filter.value.trim().toLowerCase();

// Dims all but the given capabilities, their edges and their neighbours. With null, dims nothing.
function light(ids) {
  const chosen = new Set(ids);
  const near = new Set(ids);
  for (const edge of edges) {
    const { source, target } = edge.dataset;
    if (edge.classList.toggle("lit", chosen.has(source) || chosen.has(target))) near.add(source).add(target);
  }
  for (const node of nodes) node.classList.toggle("lit", near.has(node.dataset.id));
  document.querySelector("#graph").classList.toggle("narrowed", ids !== null);
}

function lightFiltered() {
  light(wanted() ? nodes.map((node) => node.dataset.id).filter((id) => id.toLowerCase().includes(wanted())) : null);
}

filter.addEventListener("input", () => {
  for (const item of document.querySelectorAll(".item")) item.hidden = !item.textContent.toLowerCase().includes(wanted());
  lightFiltered();
});
for (const node of nodes) {
  for (const event of ["mouseenter", "focus"]) node.addEventListener(event, () => light([node.dataset.id]));
  for (const event of ["mouseleave", "blur"]) node.addEventListener(event, lightFiltered);
}
