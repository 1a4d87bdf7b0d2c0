"use strict";

// Cells with nothing to compare stay last in both directions.
function sortBy(heading) {
    const table = heading.closest("table");
    const isNumber = heading.classList.contains("number");
    const previous = heading.getAttribute("aria-sort");
    const descends = previous ? previous === "ascending" : isNumber;
    for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    const key = (row) => {
        const cell = row.cells[heading.cellIndex];
        return isNumber ? cell.dataset.value : cell.textContent;
    };
    const compare = (a, b) => (isNumber ? a - b : a.localeCompare(b, "en", { numeric: true }));
    const rows = [...table.tBodies[0].rows];
    const known = rows.filter(key).sort((a, b) => (descends ? -1 : 1) * compare(key(a), key(b)));
    table.tBodies[0].append(...known, ...rows.filter((row) => !key(row)));
}

function filterBy(words) {
    for (const item of document.querySelectorAll(".operators tbody tr, details.operator > summary")) {
        const shown = item.textContent.toLowerCase().includes(words.trim().toLowerCase());
        (item.closest("details") ?? item).hidden = !shown;
    }
}

function openDetails(hash) {
    const details = document.getElementById(hash.slice(1));
    if (details) Object.assign(details, { open: true, hidden: false });
}

document.addEventListener("click", ({ target }) => {
    if (target.closest("th")) sortBy(target.closest("th"));
    if (target.closest("a[href]")) openDetails(target.closest("a").getAttribute("href"));
});
document.querySelector("input").addEventListener("input", ({ target }) => filterBy(target.value));
openDetails(location.hash);
