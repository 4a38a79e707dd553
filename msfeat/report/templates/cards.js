// The evidence card of any molecule, and the other plots of subjects and molecules.

const ROW_PX = 32, CARD_PX = 200;
// A neighbouring peak may be this many times as high as the ion before it is cut off.
const HEADROOM = 1.8;
// Multiples of the golden ratio spread points evenly, and the same way every time.
const JITTER_STEP = 0.6180339887;
const SUBJECTS = DATA.subjects;
const CANDIDATES = DATA.molecules.filter((one) => one.rank).sort((a, b) => a.rank - b.rank);
const rowsHeight = (count) => Math.max(CARD_PX, 44 + ROW_PX * count);
const dotSize = SUBJECTS.name.length > 500 ? 2.5 : 5;

function linear(value) {
  const size = Math.abs(value);
  return Math.sign(value) * { sqrt: size * size, log: Math.expm1(size), none: size }[DATA.transform];
}

function drawWindow(host, molecule, [low, high]) {
  const ions = molecule.ions.filter((ion) => ion.mz > low && ion.mz < high);
  const lines = MEANS.map((line) => between(line, low, high)).map((line) => ({ ...line, values: line.values.map(linear) }));
  const [least, most] = extent(lines.map((line) => line.values)), floor = DATA.logged ? least : Math.min(least, 0);
  const own = Math.max(...ions.map((ion) => topAt(lines, ion.mz))) - floor;
  const reach = own > 0 ? Math.min(most - floor, HEADROOM * own) : most - floor;
  plot(host, CARD_PX, `Mean spectra around m/z ${mzText(ions[0].mz)}`, (svg, width, height) => {
    const x = scale([low, high], 4, width - 4), y = scale([floor, floor + 1.03 * reach], height - 38, 34);
    stroke(svg, ions.map((ion) => `M${x(ion.mz)} ${y.from}V${y.to}`).join(""), GREY, { "stroke-dasharray": "1 3" });
    drawLines(svg, lines, x, y);
    bottomAxis(svg, x, y.from, "m/z", 45);
    label(add(svg, "a", { href: `#at=${ions[0].mz}` }), width / 2, 12, mzText(ions[0].mz), { class: "mass" });
    label(svg, width / 2, 27, cut(ions[0].form || "main ion", width), { fill: GREY });
  });
}

function subjectPoints(place) {
  return SUBJECTS.name.map((name, i) => {
    const open = SUBJECTS.shown[i] && (() => go(`#rows=${rowsOf(name)}`));
    return [...place(i), name, open];
  });
}

const isDrawn = ([x, y]) => !Number.isNaN(x + y);

function joinPairs(svg, points) {
  const last = new Map(), parts = [];
  SUBJECTS.pair.forEach((pair, i) => {
    if (!isDrawn(points[i])) return;
    if (last.has(pair)) parts.push(`M${last.get(pair)}L${points[i].slice(0, 2)}`);
    last.set(pair, points[i].slice(0, 2));
  });
  stroke(svg, parts.join(""), PALE, { "stroke-width": 0.5 });
}

// Rows from the top down, each under its name, so that a long name needs no margin.
function namedRows(svg, rows, width, height) {
  const step = (height - 40) / rows.length;
  rows.forEach((row, i) => label(svg, 6, i * step + 12, cut(row.name, width - 12), { "text-anchor": "start", fill: row.colour ?? INK }));
  return [(i) => Math.round(i * step + 15 + (step - 15) / 2), (step - 15) / 2];
}

function drawByGroup(host, values, title) {
  plot(host, rowsHeight(DATA.groups.length), title, (svg, width, height) => {
    const x = scale(extent([values], 0.04), 6, width - 6), [middle, half] = namedRows(svg, DATA.groups, width, height);
    const points = subjectPoints((i) => [x(values[i]), Math.round(middle(SUBJECTS.group[i]) + 1.5 * half * (((i * JITTER_STEP) % 1) - 0.5))]);
    joinPairs(svg, points);
    DATA.groups.forEach((group, at) => {
      const inGroup = (_, i) => SUBJECTS.group[i] === at && isDrawn(points[i]), own = values.filter(inGroup).sort();
      const median = (own[(own.length - 1) >> 1] + own[own.length >> 1]) / 2;
      dots(svg, points.filter(inGroup), group.colour, dotSize);
      if (own.length) stroke(svg, `M${x(median)} ${middle(at) - 0.85 * half}v${1.7 * half}`, INK, { "stroke-width": 2 });
    });
    bottomAxis(svg, x, height - 38, title, 45);
    pickable(svg, points.filter(isDrawn));
  });
}

function drawAgainstOutcome(host, values, title) {
  plot(host, CARD_PX, title, (svg, width, height) => {
    const x = scale(extent([SUBJECTS.y], 0.04), 52, width - 6), y = scale(extent([values], 0.05), height - 38, 4);
    const points = subjectPoints((i) => [x(SUBJECTS.y[i]), y(values[i])]).filter(isDrawn);
    dots(svg, points, INK, dotSize);
    bottomAxis(svg, x, y.from, DATA.outcome, 45);
    leftAxis(svg, y, x.from, title);
    pickable(svg, points);
  });
}

function drawSubjects(host, packed, title, kind = "") {
  const values = unpack(packed).map((value, i) => (!kind || SUBJECTS.kind[i] === kind ? value : NaN));
  (DATA.ordered ? drawAgainstOutcome : drawByGroup)(host, values, title);
}

function drawEffects(host, effects) {
  const rows = effects.map(([name, ...values]) => ({ name, values: values.map((value) => value ?? values[0]) }));
  plot(host, Math.max(CARD_PX, 44 + 27 * rows.length), "Effect in each batch", (svg, width, height) => {
    const x = scale(extent([[0], ...rows.map((row) => row.values)], 0.05), 6, width - 6);
    stroke(svg, `M${x(0)} 0V${height - 38}`, PALE, { "stroke-dasharray": "4 3" });
    const [middle] = namedRows(svg, rows, width, height);
    rows.forEach(({ values: [value, low, high] }, i) => {
      stroke(svg, `M${x(low)} ${middle(i)}H${x(high)}`, INK);
      dots(svg, [[x(value), middle(i)]], i < rows.length - 1 ? GREY : INK, i < rows.length - 1 ? 7 : 10);
    });
    bottomAxis(svg, x, height - 38, DATA.effect, 40);
  });
}

const massLink = (mz, to = "mz") => html("a", { href: `#${to}=${mz}` }, mzText(mz));

function cardPanels(molecule) {
  const panels = html("div", { class: "panels" });
  const part = (parent, name) => parent.appendChild(html("div", { class: name }));
  if (molecule.windows.length) {
    const ions = part(panels, "ions");
    for (const range of molecule.windows) drawWindow(part(ions, "window"), molecule, range);
  }
  if (molecule.amounts) drawSubjects(part(panels, "amounts"), molecule.amounts, DATA.amount, molecule.kind);
  else part(panels, "amounts help").append("The subjects' amounts of this molecule are not in this page.");
  if (molecule.effects.length) drawEffects(part(panels, "effects"), molecule.effects);
  return panels;
}

function card(molecule) {
  const name = `${molecule.rank ? `${molecule.rank}. ` : ""}m/z ${mzText(molecule.mz)} `;
  const ions = molecule.ions.map((ion) => ion.mz).sort((a, b) => a - b);
  const flag = ([text, meaning, mz]) => html("p", { class: "help" }, html("span", { class: "flag" }, text), " ", mz && massLink(mz), ` ${meaning}`);
  return html(
    "article",
    { class: `card ${molecule.supported ? "supported" : "selected"}` },
    html("h3", {}, name, html("span", { class: "badge" }, molecule.standing), ` ${molecule.known}`),
    DATA.caution && html("p", { class: "mark" }, DATA.caution),
    html("p", {}, molecule.text, " In the spectra: ", ...ions.flatMap((mz, i) => [i ? ", " : "", massLink(mz, "at")]), "."),
    DATA.ordered && molecule.windows.length && legend(MEANS.map((line) => ({ ...line, name: `${DATA.outcome} from ${line.name}` }))),
    cardPanels(molecule),
    ...molecule.flags.map(flag),
    molecule.matches && html("p", { class: "help" }, html("b", {}, "Hypotheses, from the mass alone: "), molecule.matches),
  );
}

function openCard(molecule, remark = "") {
  const dialog = document.querySelector("dialog"), at = CANDIDATES.indexOf(molecule);
  dialog.querySelector(".content").replaceChildren(html("p", { class: "help" }, remark), card(molecule));
  for (const button of dialog.querySelectorAll("[data-step]")) {
    const next = at >= 0 && CANDIDATES[at + Number(button.dataset.step)];
    button.disabled = !next;
    button.onclick = () => openCard(next);
  }
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function drawVolcano(host) {
  const molecules = DATA.molecules.filter((one) => one.volcano.every((value) => value !== null));
  const kinds = [
    { name: "Other molecules", colour: PALE, has: (one) => !one.supported && !one.selected },
    { name: "Selected only", colour: INK, has: (one) => !one.supported && one.selected },
    { name: "Supported", colour: "#009E73", has: (one) => one.supported },
  ].filter((kind) => molecules.some(kind.has));
  host.before(legend(kinds.map((kind) => ({ ...kind, dot: true }))));
  plot(host, 300, "Effect and evidence of every molecule", (svg, width, height) => {
    const column = (i) => molecules.map((one) => one.volcano[i]);
    const x = scale(extent([[0], column(0)], 0.05), 46, width - 8);
    const y = scale([0, 1.12 * Math.max(2, ...column(1))], height - 38, cautioned(svg, 4));
    const point = (one) => [x(one.volcano[0]), y(one.volcano[1]), `m/z ${mzText(one.mz)}`, () => openCard(one)];
    for (const kind of kinds) dots(svg, molecules.filter(kind.has).map(point), kind.colour, 6);
    const best = molecules.filter((one) => one.supported).slice(0, 12);
    labelsApart(svg, best.map((one) => ({ x: point(one)[0], y: point(one)[1] - 7, text: mzText(one.mz), href: `#mz=${one.mz}` })), x.from, x.to);
    bottomAxis(svg, x, y.from, DATA.effect);
    leftAxis(svg, y, x.from, "−log₁₀ p");
    pickable(svg, molecules.map(point));
  });
}
