/* The panes, and how a line in one lights up its counterparts in the others. */

const LINE_HEIGHT = 18; /* as in style.css */
const NARROW_WINDOW = 1200;

const state = { chosen: null, pointed: null, caret: null };

/* Only the files that the kernel's code comes from. */
function sourceLines() {
    const used = new Set(facts.listings.flatMap((listing) => listing.lines.map((line) => line[1])));
    return facts.sources.flatMap((source, number) => {
        if (!used.has(number) && source.file !== facts.file) return [];
        const lines = source.text.replace(/\n$/, "").split("\n")
            .map((text, i) => ({ text, number: source.line + i, place: placeAt(number, source.line + i) }));
        return source.file === facts.file && number === 0 ? lines : [{ text: `# ${source.file}`, place: null }, ...lines];
    });
}

/* Panes are narrow, so their indentation is halved. */
function listingLines(listing) {
    return listing.lines.map(([text, source, line]) => ({
        text: text.replace(/^ +/, (indent) => indent.slice(indent.length / 2)),
        place: line ? placeAt(source, line) : null,
    }));
}

function lineElement(line, id) {
    const findings = (line.number && findingsAt.get(line.place)) || [];
    const classes = ["line", findings.length && "noted", findings.some((finding) => excess(finding) > 1) && "wasteful", !line.place && "inert"];
    return element("div", { id, role: "option", class: classes.filter(Boolean).join(" "), "data-number": line.number ?? null }, line.text);
}

function makePane(title, lines, number) {
    const pane = { title, lines, caret: 0, count: element("span", { class: "faint" }) };
    pane.rowsAt = Map.groupBy(range(lines.length), (row) => lines[row].place);
    pane.rowsAt.delete(null);
    pane.rows = lines.map((line, row) => lineElement(line, `line-${number}-${row}`));
    const list = element("div", { class: "lines" });
    pane.rows.forEach((row) => list.append(row));
    const rowOf = (event) => Number(event.target.closest(".line")?.id.split("-")[2] ?? -1);
    pane.scroller = element("div", {
        class: "scroller", tabindex: 0, role: "listbox", "aria-label": title,
        pointermove: (event) => point(lines[rowOf(event)]?.place ?? null, pane),
        click: (event) => rowOf(event) >= 0 && moveCaret(pane, rowOf(event)),
        keydown: (event) => pressInPane(pane, event),
    }, list);
    pane.box = element("section", { class: "pane" }, element("h2", {}, title, pane.count), pane.scroller);
    return pane;
}

const panes = [
    makePane("Source", sourceLines(), 0),
    ...facts.listings.map((listing, i) => makePane(listing.title, listingLines(listing), i + 1)),
];
const [sourcePane] = panes;

/* ---- Lighting up ---- */

/* The op that does a line's real work, in any of the listings. */
const TELLING = /\b(tt\.(load|store|atomic|dot|mma |reduce|scan|tensor_|tile_copy)|w?g?mma\.(mma_async|sync)|(ld|st)\.global|cp\.async|shfl|v_(mfma|wmma)|(buffer|global)_(load|store))/;

/* Of a place's rows, the one to show: a telling one, or else the start of their longest unbroken run, since odd
 * ones are often hoisted far from the rest. */
function mainRow(pane, place) {
    const rows = pane.rowsAt.get(place);
    const runs = [...Map.groupBy(rows, (row, i) => row - i).values()];
    return rows.find((row) => TELLING.test(pane.lines[row].text)) ??
        runs.reduce((longest, run) => (run.length > longest.length ? run : longest))[0];
}

function isInView({ scroller }, row) {
    return row * LINE_HEIGHT >= scroller.scrollTop && (row + 2) * LINE_HEIGHT <= scroller.scrollTop + scroller.clientHeight;
}

function reveal(pane, row) {
    if (!isInView(pane, row)) pane.scroller.scrollTop = row * LINE_HEIGHT - pane.scroller.clientHeight / 3;
}

function light(kind, place) {
    for (const pane of panes) {
        pane.rowsAt.get(state[kind])?.forEach((row) => pane.rows[row].classList.remove(kind));
        pane.rowsAt.get(place)?.forEach((row) => pane.rows[row].classList.add(kind));
    }
    state[kind] = place;
}

/* Every pane but `still` scrolls to the place. */
function follow(place, still) {
    for (const pane of panes) {
        const rows = pane.rowsAt.get(place) ?? [];
        if (pane !== sourcePane) pane.count.textContent = place ? `${rows.length} line${rows.length === 1 ? "" : "s"}` : "";
        if (pane !== still && rows.length) reveal(pane, mainRow(pane, place));
    }
}

function point(place, still) {
    if (place === state.pointed) return;
    light("pointed", place);
    follow(place ?? state.chosen, still);
}

/* ---- Choosing ---- */

function setCaret(pane, row) {
    state.caret?.classList.remove("caret");
    state.caret?.removeAttribute("aria-selected");
    pane.caret = row;
    state.caret = pane.rows[row];
    state.caret.classList.add("caret");
    state.caret.setAttribute("aria-selected", true);
    pane.scroller.setAttribute("aria-activedescendant", state.caret.id);
}

function choose(place, still, wantedValue) {
    light("pointed", null);
    light("chosen", place);
    for (const pane of panes) if (pane !== still && pane.rowsAt.has(place)) pane.caret = mainRow(pane, place);
    follow(place, still);
    document.getElementById("all").hidden = !place;
    if (place) showPlace(place, sourcePane.lines[sourcePane.caret].text, wantedValue);
    else showAllFindings(jumpTo, point);
}

/* A line of the layout IR starts with the value that it defines. */
function moveCaret(pane, row) {
    const { text, place } = pane.lines[row];
    setCaret(pane, row);
    const { scroller } = pane;
    scroller.scrollTop = clamp(scroller.scrollTop, (row + 1) * LINE_HEIGHT - scroller.clientHeight, row * LINE_HEIGHT);
    choose(place, pane, pane.title === "Layout IR" ? text.match(/^\s*(%[^\s,:]+)/)?.[1] : undefined);
}

function jumpTo(place) {
    if (!sourcePane.rowsAt.has(place)) return;
    choose(place);
    setCaret(sourcePane, sourcePane.caret);
    sourcePane.scroller.focus();
}

function pressInPane(pane, event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const page = Math.floor(pane.scroller.clientHeight / LINE_HEIGHT) - 1;
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity, Enter: 0 }[event.key];
    const shown = panes.filter((other) => !other.box.hidden);
    const neighbour = shown[shown.indexOf(pane) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    if (step !== undefined) {
        moveCaret(pane, clamp(pane.caret + step, 0, pane.lines.length - 1));
    } else if (neighbour) {
        neighbour.scroller.focus();
        setCaret(neighbour, neighbour.caret);
    } else {
        return;
    }
    event.preventDefault();
}

function pressAnywhere(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const noted = [...findingsAt.keys()].map((place) => sourcePane.rowsAt.get(place)?.[0]).sort((x, y) => x - y);
    const from = state.chosen ? sourcePane.caret : -1;
    const row = { n: noted.find((each) => each > from) ?? noted[0], p: noted.findLast((each) => each < from) ?? noted.at(-1) }[event.key];
    if (row !== undefined) jumpTo(sourcePane.lines[row].place);
    else if (event.key === "Escape") choose(null);
}

/* ---- Starting ---- */

function paneSwitch(pane) {
    const show = (shown) => {
        pane.box.hidden = !shown;
        button.setAttribute("aria-pressed", shown);
        follow(state.chosen);
    };
    const button = element("button", { type: "button", click: () => show(pane.box.hidden) }, pane.title);
    show(innerWidth >= NARROW_WINDOW || !pane.title.endsWith("IR"));
    return button;
}

function switchTheme() {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
}

function overviewItem({ label, value, detail }) {
    return element("div", {}, element("dt", {}, label), element("dd", { class: "figure" }, value), element("dd", { class: "faint" }, prose(detail)));
}

function start() {
    const byId = (id) => document.getElementById(id);
    byId("title").append(facts.kernel, element("span", {}, ` for ${facts.target}, ${facts.variant} variant`));
    byId("overview").append(...facts.overview.map(overviewItem));
    byId("switches").append(...panes.map(paneSwitch));
    byId("panes").append(...panes.map((pane) => pane.box));
    byId("panes").addEventListener("pointerleave", () => point(null));
    byId("theme").addEventListener("click", switchTheme);
    byId("all").addEventListener("click", () => choose(null));
    document.addEventListener("keydown", pressAnywhere);
    sourcePane.caret = sourcePane.rowsAt.get(placeOf(facts))?.[0] ?? 0;
    sourcePane.scroller.scrollTop = sourcePane.caret * LINE_HEIGHT;
    sourcePane.scroller.focus();
    choose(null);
}

start();
