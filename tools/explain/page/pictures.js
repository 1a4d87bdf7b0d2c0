/* Pictures of requests, banks, steps, pipelines and roles. */

const BANKS = 32;
const BANK_BYTES = 4;

/* The active lanes of a request, gathered by a key of each. */
function gatherLanes(request, keyOf) {
    const lanes = range(request.addresses.length).filter((lane) => request.addresses[lane] !== null);
    return Map.groupBy(lanes, keyOf);
}

/* How many times the ideal an access costs; null if the example did not count it. */
function excess(finding) {
    return finding.requests ? (finding.sectors ?? finding.wavefronts) / finding.ideal : null;
}

const nameRequest = (finding) => `${excess(finding) > 1 ? "The most wasteful" : "One"} request, of warp ${finding.dearest_request.warp}`;
const nameLanes = (lanes) => `lane${lanes.length > 1 ? "s" : ""} ${lanes.join(", ")}`;
const laneLabel = (lanes) => `${lanes[0]}${lanes.length > 1 ? "+" : ""}`;

function sectorBox(request, sector, lanes) {
    const size = facts.sector_bytes;
    const width = clamp((size / request.bytes) * 20, 44, 176);
    const pieces = [...Map.groupBy(lanes, (lane) => request.addresses[lane])].map(([address, sharers]) => {
        const share = request.bytes / size;
        const style = `left: ${(100 * (address - sector * size)) / size}%; width: ${100 * share}%; background: ${colour(sharers[0])}`;
        return element("span", { style, title: `${nameLanes(sharers)}: byte ${address}` }, share * width >= 16 && laneLabel(sharers));
    });
    return element("div", { class: "sector", style: `width: ${width}px` }, pieces);
}

function sectorPicture(finding) {
    const request = finding.dearest_request;
    const bySector = gatherLanes(request, (lane) => Math.floor(request.addresses[lane] / facts.sector_bytes));
    const sectors = [...bySector.keys()].sort((x, y) => x - y);
    const boxes = sectors.flatMap((sector, i) => [
        i > 0 && sector > sectors[i - 1] + 1 && element("span", { class: "faint" }, "⋯"),
        sectorBox(request, sector, bySector.get(sector)),
    ]);
    const caption = `${nameRequest(finding)}: a box is a ${facts.sector} of ${facts.sector_bytes} bytes, ` +
        "a colour is a lane, and hatched bytes are not asked for.";
    return figure(caption, element("div", { class: "sectors", role: "img", "aria-label": `${sectors.length} touched` }, boxes));
}

function cells(columns, label, children, extra = "") {
    const style = `grid-template-columns: auto repeat(${columns}, minmax(0, 1fr))`;
    return element("div", { class: `cells ${extra}`, style, role: "img", "aria-label": label }, children);
}

const labelCell = (text) => element("span", { class: "label" }, String(text));
const emptyCell = (span = 1) => element("span", { class: "empty", style: `grid-column: span ${span}` });

function filledCell(text, number, span = 1, title = null) {
    return element("span", { class: "filled", style: `grid-column: span ${span}; background: ${colour(number)}`, title }, text);
}

function bankPicture(finding) {
    const request = finding.dearest_request;
    const span = Math.ceil(request.bytes / BANK_BYTES);
    const bankOf = (lane) => Math.floor(request.addresses[lane] / BANK_BYTES) % BANKS;
    const served = gatherLanes(request, (lane) => request.wavefronts[lane] * BANKS + bankOf(lane));
    const wavefronts = Math.max(...request.wavefronts) + 1;
    const rows = range(wavefronts).flatMap((wavefront) => [
        labelCell(wavefront + 1),
        ...range(BANKS / span).map((i) => {
            const lanes = served.get(wavefront * BANKS + i * span);
            return lanes ? filledCell(laneLabel(lanes), lanes[0], span, `bank ${i * span}: ${nameLanes(lanes)}`) : emptyCell(span);
        }),
    ]);
    const caption = `${nameRequest(finding)}: a row is a wavefront across the ${BANKS} banks, ` +
        "numbers are lanes, and + means that several share the bytes.";
    return figure(caption, cells(BANKS, `${wavefronts} wavefronts`, rows));
}

/* For each round of a step, the pairs [from, to] of partial results. */
function roundsOf(type, step, count) {
    const all = range(count);
    const distances = range(Math.log2(count)).map((round) => 1 << round);
    if (type === "scan" && step.over === "lanes")
        return distances.map((distance) => all.flatMap((i) => (i < distance ? [[i, i]] : [[i, i], [i - distance, i]])));
    if (type === "scan") return [all.flatMap((to) => range(to + 1).map((from) => [from, to]))];
    if (step.over === "lanes")
        return distances.map((distance) => all.filter((i) => i % distance === 0).map((i) => [i, i - (i % (2 * distance))]));
    return [all.flatMap((from) => (step.over === "warps" ? all : [0]).map((to) => [from, to]))];
}

function stepPicture(type, step, number) {
    const count = Math.min(step.count, step.over !== "lanes" ? 8 : type === "scan" ? 16 : 64);
    const rounds = roundsOf(type, step, count);
    const pitch = clamp(Math.floor(192 / count), 4, 12);
    const [width, height] = [count * pitch, 72];
    const x = (i) => (i + 0.5) * pitch;
    const y = (round) => 4 + (round * (height - 8)) / rounds.length;
    const dot = (i, round) => shape("circle", { cx: x(i), cy: y(round), r: Math.min(3.5, pitch / 2), fill: colour(number, 1.4) });
    const lines = rounds.flatMap((pairs, round) =>
        pairs.map(([from, to]) => shape("line", { x1: x(from), y1: y(round), x2: x(to), y2: y(round + 1) })));
    const dots = rounds.flatMap((pairs, round) => [...new Set(pairs.map(([, to]) => to))].map((to) => dot(to, round + 1)));
    const caption = `${number + 1}. ${step.over}${count < step.count ? ` (first ${count})` : ""}`;
    const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption };
    return element("div", {}, figure(caption, shape("svg", attributes, lines, range(count).map((i) => dot(i, 0)), dots)));
}

function stepsPicture(finding) {
    return element("div", { class: "row" }, finding.steps.map((step, i) => stepPicture(finding.type, step, i)));
}

function pipelinePicture({ stages, means }) {
    const columns = Math.max(8, stages + 2);
    const row = (label, delay) => [
        labelCell(label),
        ...range(columns).map((time) => (time < delay ? emptyCell() : filledCell(`${time - delay}`, (time - delay) % stages))),
    ];
    const caption = `Time runs to the right. Numbers are the loop's passes, and colours its ${stages} stages.`;
    const rows = [...row(means === "registers" ? "load" : means, 0), ...row("compute", stages - 1)];
    return figure(caption, cells(columns, `Loads run ${stages - 1} passes ahead`, rows, "large"));
}

function rolesPicture() {
    const roles = facts.roles.toSorted((x, y) => x.first_warp - y.first_warp);
    const warps = facts.threads / facts.warp_size;
    const boxes = roles.flatMap((role, i) => range(role.warps).map((warp) => filledCell(`${role.first_warp + warp}`, 4 + i)));
    const names = roles.map((role) => element("span", { style: `grid-column: span ${role.warps}` }, role.role));
    const caption = "Consumers run the kernel's own work. One thread of the producer's warps issues every load by TMA.";
    return figure(caption, cells(warps, "Warp roles", [labelCell("warp"), ...boxes, labelCell(""), ...names], "large"));
}
