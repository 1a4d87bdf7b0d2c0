/* The cards below the panes: what is known of one source line, or a list of all the findings. */

/* A place is a string that stands for one line of one source. */
const placeAt = (source, line) => `${source}:${line}`;

function placeOf({ file, line }) {
    return placeAt(facts.sources.findIndex((source) => source.file === file), line);
}

const findingsAt = Map.groupBy(facts.findings, placeOf);
const valuesAt = Map.groupBy(facts.values, placeOf);

/* How many times the ideal an access costs; null if the example did not count it. */
function excess(finding) {
    return finding.requests ? (finding.sectors ?? finding.wavefronts) / finding.ideal : null;
}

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

function fragmentsPicture({ fragments }) {
    const names = { a: "Left operand", b: "Right operand", c: "Sums" };
    const pictures = Object.keys(names)
        .filter((key) => fragments[key] !== null)
        .map((key) => figure(`${names[key]}: the lane of each element of a warp's fragment`, layoutPicture(facts.layouts[fragments[key]])));
    return element("div", { class: "row" }, pictures);
}

function conversionPicture({ from, to }) {
    const holder = element("div");
    return [chips(["before", "after"], 0, (i) => holder.replaceChildren(layoutPicture(facts.layouts[[from, to][i]]))), holder];
}

function schedulePictures(pipeline) {
    return [pipelinePicture(pipeline), pipeline.means === "TMA" && rolesPicture()];
}

const PICTURES = {
    global: (finding) => finding.dearest_request && sectorPicture(finding.dearest_request),
    shared: (finding) => finding.dearest_request && bankPicture(finding.dearest_request),
    reduction: stepsPicture,
    scan: stepsPicture,
    conversion: conversionPicture,
    pipeline: schedulePictures,
    dot: (finding) => [...(finding.pipeline ? schedulePictures(finding.pipeline) : []), fragmentsPicture(finding)],
};

function findingCard(finding) {
    const labelled = (label, text) => text && element("p", {}, element("b", {}, `${label}: `), prose(text));
    const isWide = finding.type === "dot" && finding.fragments.a !== null;
    return card(
        [finding.title, " ", verdict(finding)],
        isWide ? "wide" : "",
        finding.notes.map((note) => element("p", {}, prose(note))),
        labelled("Why", finding.reason),
        labelled("Remedy", finding.remedy),
        PICTURES[finding.type](finding),
    );
}

/* The value to show first is the one that was clicked, or else the last that has a variable's name. */
function valuesCard(values, wanted) {
    const clicked = values.findIndex((value) => value.name === wanted);
    const named = values.findLastIndex((value) => !/^%\d/.test(value.name));
    const [heading, holder] = [element("span"), element("div")];
    const choice = chips(values.map((value) => value.name), [clicked, named, values.length - 1].find((i) => i >= 0), (i) => {
        heading.textContent = `Who holds each element of ${values[i].name} (${values[i].element})`;
        holder.replaceChildren(layoutPicture(facts.layouts[values[i].layout]));
    });
    return card(heading, "wide", holder, values.length > 1 && choice);
}

function setDetails(heading, cards) {
    document.getElementById("heading").replaceChildren(...heading);
    document.getElementById("cards").replaceChildren(...cards.filter(Boolean));
    document.getElementById("cards").scrollTop = 0;
}

function showPlace(place, text, wantedValue) {
    const [first, ...rest] = (findingsAt.get(place) ?? []).toSorted((x, y) => (x.runs === 0) - (y.runs === 0)).map(findingCard);
    const values = valuesAt.has(place) && valuesCard(valuesAt.get(place), wantedValue);
    const nothing = !first && !values && element("p", { class: "faint" }, "This line has no access and makes no block.");
    setDetails([`Line ${place.split(":")[1]}`, element("code", {}, text.trim())], wantedValue ? [values, first, ...rest] : [first, values, ...rest, nothing]);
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
            element("div", { style: "display: grid" }, facts.findings.map(entry)),
            !facts.findings.length && element("p", { class: "faint" }, "The kernel touches no memory.")),
        card("How to read this", "",
            element("p", {}, help),
            facts.assumptions.map((text) => element("p", {}, prose(text))),
            facts.roles.length && rolesPicture(),
            facts.warnings && element("pre", { class: "bad" }, facts.warnings)),
    ]);
}
