// An instance is { layer, made_from }, its layer a canvas that is opaque where the instance is.
// Edits replace instances and never change them, so a list of them is a whole undo step.
const $ = (id) => document.getElementById(id);
const view = $("view");
const UNDO_STEPS = 30;
const DRAG_PIXELS = 6;

let colours, canvases;
let index = 0, state, picture;
let instances = [], saved = instances, chosen = 0, undos = [];
let lastClick = null, gesture = null;
let queue = Promise.resolve(), waiting = 0;

async function ask(action, request = {}) {
  const response = await fetch(action, { method: "POST", body: JSON.stringify({ index, ...request }) }).catch(() => {
    throw new Error("The editor does not answer. Is `worldatlas masks --edit` still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// One at a time and in order, so that a quick click is never lost or applied to another picture.
function act(work) {
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue
    .then(() => (say(""), work()))
    .catch((error) => say(error.message, true))
    .finally(() => {
      document.body.ariaBusy = --waiting > 0;
      show();
    });
}

function say(text, isError = false) {
  $("status").textContent = text;
  $("status").className = isError ? "error" : "";
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function load(address) {
  const image = element("img", { src: address });
  await image.decode();
  return image;
}

function layerOf(image) {
  const layer = element("canvas", { width: view.width, height: view.height });
  const context = layer.getContext("2d");
  context.imageSmoothingEnabled = false;
  if (image) context.drawImage(image, 0, 0, layer.width, layer.height);
  return layer;
}

const loadInstance = async ({ mask, made_from }) => ({ layer: layerOf(await load(mask)), made_from });
const isEmpty = (layer) =>
  !layer.getContext("2d").getImageData(0, 0, layer.width, layer.height).data.some((v, at) => at % 4 === 3 && v > 127);
const blankInstance = () => ({ layer: layerOf(), made_from: {} });

function change(next) {
  undos = [...undos, instances].slice(-UNDO_STEPS);
  [instances, lastClick] = [next, null];
}

function apply(region, removing, edit) {
  const edited = ({ layer, made_from }) => {
    const copy = layerOf(layer), context = copy.getContext("2d");
    context.globalCompositeOperation = removing ? "destination-out" : "source-over";
    context.drawImage(region, 0, 0);
    const edits = [...(made_from.edits ?? []), { [removing ? "remove" : "add"]: edit }];
    return { layer: copy, made_from: { ...made_from, edits } };
  };
  const before = instances.length || removing ? instances : [blankInstance()];
  const after = before.map((instance, place) => (removing || place === chosen ? edited(instance) : instance));
  change(removing ? after.filter(({ layer }) => !isEmpty(layer)) : after);
}

function useRegion(click) {
  apply(click.regions[0], click.removing, { point: click.point });
  lastClick = click;
}

async function click(point, removing) {
  say("Finding the region…");
  const { regions } = await ask("regions", { point, removing });
  useRegion({ point, removing, regions: await Promise.all(regions.map(load)) });
  say("");
}

async function find(prompt) {
  say("Looking…");
  const found = await Promise.all((await ask("find", { prompt })).instances.map(loadInstance));
  if (!found.length) throw new Error("Nothing was found. Try other words, a click or a box.");
  say("");
  return found;
}

async function finish({ points, removing, brush, radius }) {
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  if (brush) {
    const region = layerOf();
    stroke(region.getContext("2d"), points, radius, "white");
    return apply(region, removing, { brush: radius });
  }
  if (Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) < DRAG_PIXELS * scale()) return click(points[0], removing);
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  if (!removing) return apply((await find({ boxes: [box] }))[0].layer, false, { box });
  const region = layerOf();
  region.getContext("2d").fillRect(x0, y0, x1 - x0, y1 - y0);
  apply(region, true, { box });
}

async function open(place) {
  if (!canvases[place] || (instances !== saved && !confirm("Leave this picture without saving?"))) return;
  [index, picture, undos, chosen, lastClick] = [place, null, [], 0, null];
  saved = instances = [];
  history.replaceState(null, "", `#${place}`);
  $("title").textContent = canvases[place].title;
  $("cases").querySelector("[aria-current]")?.removeAttribute("aria-current");
  $("cases").children[place].firstChild.ariaCurrent = true;
  $("cases").children[place].scrollIntoView({ block: "nearest" });
  const opened = await ask("open");
  const image = await load(opened.picture);
  [view.width, view.height, state] = [image.width, image.height, opened.state];
  view.style.setProperty("--aspect", image.width / image.height);
  $("prompt").textContent = opened.prompt ?? "";
  $("phrase").value = opened.subject ?? "";
  saved = instances = await Promise.all(opened.instances.map(loadInstance));
  picture = image;
}

async function save() {
  const drawn = instances.map(({ layer, made_from }) => ({ mask: layer.toDataURL(), made_from }));
  const answer = await ask("save", { state, instances: drawn });
  [state, saved, canvases[index]] = [answer.state, instances, answer.listed];
  $("cases").children[index].replaceWith(caseRow(answer.listed, index));
  say("Saved. The next run scores what has changed.");
}

const scale = () => view.width / view.getBoundingClientRect().width;

function pointOf(event) {
  const { left, top } = view.getBoundingClientRect();
  const within = (value, side) => Math.min(Math.max(Math.round(value * scale()), 0), side - 1);
  return [within(event.clientX - left, view.width), within(event.clientY - top, view.height)];
}

function stroke(context, points, radius, strokeStyle) {
  Object.assign(context, { lineWidth: 2 * radius, lineCap: "round", lineJoin: "round", strokeStyle });
  context.beginPath();
  context.moveTo(...points[0]);
  for (const [x, y] of points) context.lineTo(x + 0.01, y); // A line of no length draws nothing.
  context.stroke();
}

// In the instance's colour: opaque along its outline, and faint inside.
function tinted(layer, fillStyle, isChosen) {
  const context = layerOf(layer).getContext("2d"), width = Math.max(1, Math.round(2 * scale()));
  for (const [x, y] of [[-1, 0], [1, 0], [0, -1], [0, 1]]) context.drawImage(layer, x * width, y * width);
  Object.assign(context, { globalCompositeOperation: "source-in", fillStyle });
  context.fillRect(0, 0, view.width, view.height);
  Object.assign(context, { globalCompositeOperation: "destination-out", globalAlpha: isChosen ? 0.5 : 0.7 });
  context.drawImage(layer, 0, 0);
  return context.canvas;
}

function paint() {
  const context = view.getContext("2d");
  context.reset();
  if (!picture) return;
  context.drawImage(picture, 0, 0);
  for (const [place, { layer }] of $("shown").checked ? instances.entries() : []) {
    context.drawImage(tinted(layer, colours[place % colours.length], place === chosen), 0, 0);
  }
  if (!gesture) return;
  const { points, removing, brush, radius } = gesture, [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  const box = [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]];
  context.globalAlpha = 0.7;
  stroke(context, brush ? points : box, brush ? radius : scale(), removing ? "black" : "white");
}

function caseRow({ title, suite, origin, count }, place) {
  const text = `${suite} · ${count || "no"} mask${count === 1 ? "" : "s"}${origin === "none" ? "" : `, ${origin}`}`;
  const note = element("small", { className: count ? "" : "empty" }, text);
  const onclick = () => act(() => open(place));
  return element("li", {}, element("button", { title, onclick, ariaCurrent: place === index || null }, title, note));
}

function instanceRow(instance, place) {
  const label = `${place + 1}. ${instance.made_from.phrase ?? "instance"}`;
  const choose = element("button", { ariaCurrent: place === chosen, onclick: () => act(() => (chosen = place)) }, label);
  const onclick = () => act(() => change(instances.filter((other) => other !== instance)));
  choose.style.setProperty("--colour", colours[place % colours.length]);
  return element("li", {}, choose, element("button", { ariaLabel: `Delete instance ${place + 1}`, onclick }, "✕"));
}

function show() {
  chosen = Math.max(0, Math.min(chosen, instances.length - 1));
  $("instances").replaceChildren(...instances.map(instanceRow));
  $("save").disabled = $("new").disabled = !picture;
  $("save").textContent = instances === saved ? "Save" : "Save changes";
  $("undo").disabled = !undos.length;
  $("other").disabled = !lastClick;
  $("previous").disabled = index === 0;
  $("next").disabled = index === canvases.length - 1;
  paint();
}

function undo() {
  [instances, lastClick] = [undos.pop() ?? instances, null];
}

function append(more) {
  change([...instances, ...more]);
  chosen = instances.length - 1;
}

const buttons = {
  previous: () => open(index - 1),
  next: () => open(index + 1),
  save,
  undo,
  new: () => append([blankInstance()]),
  other() {
    if (!lastClick) return;
    const { regions: [first, ...rest], ...click } = lastClick;
    undo();
    useRegion({ ...click, regions: [...rest, first] });
  },
};
for (const [id, work] of Object.entries(buttons)) $(id).onclick = () => act(work);

let prepared = null;
// The pointer over the picture foretells a click; someone who only steps through should cost no network time.
view.onpointerenter = () => {
  if (picture && prepared !== index) ask("prepare").catch(() => {}); // The click reports what went wrong.
  prepared = index;
};
view.oncontextmenu = (event) => event.preventDefault();
view.onpointerdown = (event) => {
  if (!picture) return;
  view.setPointerCapture(event.pointerId);
  document.activeElement.blur();
  const [removing, brush] = [event.shiftKey || event.button === 2, document.querySelector("[value=brush]").checked];
  gesture = { points: [pointOf(event)], removing, brush, radius: Math.max(1, Math.round($("size").value * scale())), index };
};
view.onpointermove = (event) => {
  if (gesture?.points.push(pointOf(event))) paint();
};
view.onpointerup = () => {
  const made = gesture;
  gesture = null;
  if (made) act(() => made.index === index && finish(made));
};
$("shown").onchange = paint;
$("finder").onsubmit = (event) => {
  event.preventDefault();
  act(async () => append(await find({ text: $("phrase").value })));
};
$("filter").oninput = ({ target }) => {
  for (const row of $("cases").children) row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
};
onkeydown = (event) => {
  const control = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key);
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && !"sz".includes(event.key));
  if (!control || isBrowsers || event.target.matches("#phrase, #filter, #size")) return;
  event.preventDefault();
  control.click();
};
onbeforeunload = (event) => {
  if (instances !== saved) event.preventDefault();
};

act(async () => {
  ({ colours, canvases } = await ask("list"));
  canvases.forEach((canvas, place) => $("cases").append(caseRow(canvas, place)));
  const place = Number(location.hash.slice(1));
  await open(canvases[place] ? place : 0);
});
