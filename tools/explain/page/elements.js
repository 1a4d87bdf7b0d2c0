/* Making elements. Strings only ever become text nodes, so nothing in a kernel's source can be markup. */

const facts = JSON.parse(document.getElementById("facts").textContent);

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") node.addEventListener(name, value);
        else if (value !== null) node.setAttribute(name, value);
    }
    node.append(...children.flat().filter(Boolean));
    return node;
}

/* An attribute that is a function listens for the event of that name. Children that are empty are left out. */
function element(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/* What stands between backquotes is code. */
function prose(text) {
    return text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));
}

function figure(caption, ...children) {
    return element("figure", {}, ...children, element("figcaption", {}, caption));
}

/* A row of buttons, of which one is pressed. */
function chips(labels, first, choose) {
    const press = (chosen) => {
        buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
        choose(chosen);
    };
    const buttons = labels.map((label, i) => element("button", { type: "button", click: () => press(i) }, label));
    press(first);
    return element("div", { class: "chips" }, buttons);
}

const range = (count) => Array.from({ length: count }, (_, i) => i);
const clamp = (value, least, greatest) => Math.max(least, Math.min(greatest, value));

/* Neighbouring numbers get hues far apart. */
function colour(number, shade = 0) {
    return `hsl(${(210 + number * 137.5) % 360} 68% ${82 - 17 * shade}%)`;
}
