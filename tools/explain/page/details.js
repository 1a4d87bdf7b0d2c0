/* The cards below the panes: what is known of one source line, or a list of all the findings. */

/* A place is a string that stands for one line of one source. */
const placeAt = (source, line) => `${source}:${line}`;

function placeOf({ file, line }) {
    return placeAt(facts.sources.findIndex((source) => source.file === file), line);
}

const findingsAt = Map.groupBy(facts.findings, placeOf);
const valuesAt = Map.groupBy(facts.values, placeOf);

function verdict(finding) {
    const ratio = excess(finding);
    if (finding.runs === 0) return element("span", { class: "faint" }, "not run");
    if (ratio === null) return element("span");
    const text = ratio > 1 ? `${Number(ratio.toPrecision(3))}x ideal` : "ideal";
    return element("span", { class: ratio > 1 ? "bad" : "good" }, finding.depends_on_data ? `${text}?` : text);
}

function card(title, extra, ...children) {
    return element("article", { class: `card ${extra}` }, element("h3", {}, title), ...children);
}

/* One of several layouts, with a button for each. */
function layoutChoice(labels, numbers, first = 0, chosen = () => {}) {
    const holder = element("div");
    const buttons = chips(labels, first, (i) => {
        holder.replaceChildren(layoutPicture(facts.layouts[numbers[i]]));
        chosen(i);
    });
    return [labels.length > 1 && buttons, holder];
}

function fragmentsCard({ fragments }) {
    const names = { a: "left operand", b: "right operand", c: "sums" };
    const keys = Object.keys(names).filter((key) => fragments[key] !== null);
    const title = `Which lane holds a warp's ${keys.length > 1 ? "fragments in one step" : "sums, in each group of columns"}`;
    return keys.length && card(title, "", ...layoutChoice(keys.map((key) => names[key]), keys.map((key) => fragments[key])));
}

function schedulePictures(pipeline) {
    return [pipelinePicture(pipeline), pipeline.means === "TMA" && rolesPicture()];
}

const PICTURES = {
    global: (finding) => finding.dearest_request && sectorPicture(finding),
    shared: (finding) => finding.dearest_request && bankPicture(finding),
    reduction: stepsPicture,
    scan: stepsPicture,
    conversion: ({ from, to }) => layoutChoice(["before", "after"], [from, to]),
    pipeline: schedulePictures,
    dot: (finding) => finding.pipeline && schedulePictures(finding.pipeline),
};

function findingCards(finding) {
    const labelled = (label, text) => text && element("p", {}, element("b", {}, `${label}: `), prose(text));
    const main = card(
        [finding.title, " ", verdict(finding)],
        "",
        finding.notes.map((note) => element("p", {}, prose(note))),
        labelled("Why", finding.reason),
        labelled("Remedy", finding.remedy),
        PICTURES[finding.type](finding),
    );
    return [main, finding.fragments && fragmentsCard(finding)];
}

/* The value to show first is the one that was clicked, or else the line's variable, or else its last. */
function valuesCard(values, wanted) {
    const names = values.map((value) => value.name);
    const variable = names.findLast((name) => !/^%\d/.test(name));
    const first = [wanted, variable?.replace(/_\d+$/, ""), variable, names.at(-1)].find((name) => names.includes(name));
    const heading = element("span");
    const entitle = (i) => heading.replaceChildren(`Who holds each element of ${names[i]} (${values[i].element})`);
    return card(heading, "values", ...layoutChoice(names, values.map((value) => value.layout), names.indexOf(first), entitle));
}

function setDetails(heading, cards) {
    document.getElementById("heading").replaceChildren(...heading);
    document.getElementById("cards").replaceChildren(...cards);
    document.getElementById("cards").scrollTop = 0;
}

function showPlace(place, text, wantedValue) {
    const urgency = (finding) => (excess(finding) > 1) - (finding.runs === 0);
    const findings = (findingsAt.get(place) ?? []).toSorted((x, y) => urgency(y) - urgency(x));
    const cards = findings.flatMap(findingCards).filter(Boolean);
    if (valuesAt.has(place)) cards.splice(wantedValue ? 0 : 1, 0, valuesCard(valuesAt.get(place), wantedValue));
    if (!cards.length) cards.push(element("p", { class: "faint" }, "This line has no access, and no block of its own in the layout IR."));
    setDetails([`Line ${place.split(":")[1]}`, element("code", {}, text.trim())], cards);
}

function showAllFindings(choose, point) {
    const entry = (finding) => {
        const place = placeOf(finding);
        const events = { click: () => choose(place), pointerenter: () => point(place), pointerleave: () => point(null) };
        return element("button", { type: "button", class: "entry", ...events },
            element("span", { class: "faint" }, `line ${finding.line}`), element("span", {}, finding.title), verdict(finding));
    };
    const help = "Point at a line in any pane to light up what it came from and what it became. Click it for its pictures.";
    setDetails(["All findings"], [
        card("What each line does with memory and threads", "wide",
            element("div", { class: "entries" }, facts.findings.map(entry)),
            !facts.findings.length && element("p", { class: "faint" }, "The kernel touches no memory.")),
        card("How to read this", "",
            element("p", {}, help),
            facts.assumptions.map((text) => element("p", {}, prose(text))),
            facts.roles.length && rolesPicture(),
            facts.warnings && element("pre", { class: "bad" }, facts.warnings)),
    ]);
}
