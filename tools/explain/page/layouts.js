/* The picture of a layout: which warp, lane and register hold each element. */

const LABELLED_CELL = 19;
const MAGNIFIED = { rows: 8, columns: 8 };
const SURVEYED = { rows: 256, columns: 256, width: 256, height: 192 };

/* The number whose bits stand for those rows of a basis that the coordinates have. */
function numberIn(basis, coordinates) {
    return basis.reduce((number, row, bit) => number | (row.some((step, axis) => step & coordinates[axis]) << bit), 0);
}

/* Registers that would hold only padding do not exist, and so have no number. */
function registerNumbers(layout) {
    let next = 0;
    return range(1 << layout.registers.length).map((packed) => {
        const reach = (axis) => layout.registers.reduce((sum, row, bit) => sum + ((packed >> bit) & 1) * row[axis], 0);
        return layout.shape.every((extent, axis) => reach(axis) < extent) ? next++ : null;
    });
}

const copiesIn = (basis) => 1 << basis.filter((row) => row.every((step) => step === 0)).length;

/* The block as rows and columns. One that is long and thin is folded. */
function flatten(layout) {
    const { shape: extents } = layout;
    const count = extents.reduce((product, extent) => product * extent, 1);
    const last = extents.at(-1);
    const isThin = last === count || last === 1 || (extents.length > 2 && last < 8);
    const folded = isThin || last > SURVEYED.columns || count / last > SURVEYED.rows;
    const columns = folded ? Math.min(count, count <= 128 ? 16 : Math.max(32, 1 << Math.ceil(Math.log2(count) / 2))) : last;
    const numbers = registerNumbers(layout);
    const holders = new Array(count);
    const holderOf = (rest) => {
        const coordinates = [];
        for (const extent of extents.toReversed()) {
            coordinates.unshift(rest % extent);
            rest = Math.floor(rest / extent);
        }
        const [warp, lane, packed] = [layout.warps, layout.lanes, layout.registers].map((basis) => numberIn(basis, coordinates));
        return { coordinates, warp, lane, register: numbers[packed] };
    };
    const holder = (row, column) => {
        const number = row * columns + column;
        return number < count ? (holders[number] ??= holderOf(number)) : null;
    };
    return { rows: Math.ceil(count / columns), columns, folded: folded && columns < count, holder };
}

const PAINTS = {
    warp: (holder) => colour(holder.warp, holder.lane % 2 * 0.6),
    lane: (holder) => colour(holder.lane),
    register: (holder) => colour(holder.register),
};

/* A canvas of at most so many rows and columns: those around the cursor. */
function gridView(grid, most, cell, pointAt) {
    const [rows, columns] = [Math.min(grid.rows, most.rows), Math.min(grid.columns, most.columns)];
    const scale = Math.ceil(devicePixelRatio);
    const corner = { row: 0, column: 0 };
    const point = (event) => {
        const box = canvas.getBoundingClientRect();
        pointAt(
            corner.row + clamp(Math.floor(((event.clientY - box.top) / box.height) * rows), 0, rows - 1),
            corner.column + clamp(Math.floor(((event.clientX - box.left) / box.width) * columns), 0, columns - 1),
        );
    };
    const size = { width: columns * cell * scale, height: rows * cell * scale, style: `width: ${columns * cell}px` };
    const canvas = element("canvas", { ...size, pointermove: point, pointerdown: point });
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    Object.assign(pen, { font: "10px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });

    const paintCell = (holder, x, y, paint, own) => {
        const gap = cell > 5 ? 1 : 0;
        const isOwn = holder.warp === own.warp && holder.lane === own.lane;
        pen.fillStyle = isOwn ? "#2a3fb0" : PAINTS[paint](holder);
        pen.fillRect(x, y, cell - gap, cell - gap);
        pen.fillStyle = isOwn ? "#ffffff" : "#14171c";
        if (cell >= LABELLED_CELL) pen.fillText(holder[paint === "register" ? paint : "lane"], x + cell / 2, y + cell / 2);
    };
    const outlineMagnified = ({ row, column }) => {
        const [x, y] = [column - (column % MAGNIFIED.columns) - corner.column, row - (row % MAGNIFIED.rows) - corner.row];
        Object.assign(pen, { strokeStyle: "#14171c", lineWidth: 1 });
        pen.strokeRect(x * cell + 0.5, y * cell + 0.5, MAGNIFIED.columns * cell - 1, MAGNIFIED.rows * cell - 1);
    };
    const draw = (cursor, paint) => {
        const own = grid.holder(cursor.row, cursor.column);
        corner.row = cursor.row - (cursor.row % rows);
        corner.column = cursor.column - (cursor.column % columns);
        pen.clearRect(0, 0, columns * cell, rows * cell);
        for (let row = 0; row < rows; row++) {
            for (let column = 0; column < Math.min(columns, grid.columns - corner.column); column++) {
                const holder = grid.holder(corner.row + row, corner.column + column);
                if (holder) paintCell(holder, column * cell, row * cell, paint, own);
            }
        }
        if (cell < LABELLED_CELL) outlineMagnified(cursor);
        Object.assign(pen, { strokeStyle: "#e5372b", lineWidth: 2 });
        pen.strokeRect((cursor.column - corner.column) * cell, (cursor.row - corner.row) * cell, cell, cell);
    };
    return { canvas, draw };
}

/* Everything, if it fits with labels. Else a survey, and beside it the cursor's surroundings. */
function gridViews(grid, pointAt) {
    if (grid.rows <= 16 && grid.columns <= 16)
        return [gridView(grid, grid, LABELLED_CELL, pointAt)];
    const cell = clamp(Math.floor(Math.min(SURVEYED.width / grid.columns, SURVEYED.height / grid.rows)), grid.rows > 128 || grid.columns > 128 ? 1 : 2, 12);
    return [gridView(grid, SURVEYED, cell, pointAt), gridView(grid, MAGNIFIED, LABELLED_CELL, pointAt)];
}

function describeHolder(layout, holder) {
    const copies = [[copiesIn(layout.warps), "warps"], [copiesIn(layout.lanes), "lanes"]].filter(([count]) => count > 1);
    const warp = layout.name ? `warp ${holder.warp}, ` : "";
    const more = copies.length ? `; copied in ${copies.map((copy) => copy.join(" ")).join(" and ")}` : "";
    return `[${holder.coordinates.join(", ")}] is in ${warp}lane ${holder.lane}, register ${holder.register}${more}`;
}

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/* A layout with no name is one warp's fragment of a matrix instruction. */
function layoutPicture(layout) {
    const grid = flatten(layout);
    const cursor = { row: 0, column: 0 };
    const readout = element("p", { class: "readout", "aria-live": "polite" });
    let paint = "lane";
    const pointAt = (row, column) => {
        const holder = row >= 0 && column >= 0 && column < grid.columns && grid.holder(row, column);
        if (!holder) return;
        Object.assign(cursor, { row, column });
        readout.textContent = describeHolder(layout, holder);
        views.forEach((view) => view.draw(cursor, paint));
    };
    const keydown = (event) => {
        if (!ARROWS[event.key]) return;
        const [down, right] = ARROWS[event.key].map((step) => step * (event.shiftKey ? 8 : 1));
        pointAt(cursor.row + down, cursor.column + right);
        event.preventDefault();
    };
    const views = gridViews(grid, pointAt);
    const label = `Layout of a ${layout.shape.join(" by ")} block. The arrow keys choose an element, with Shift 8 away.`;
    const grids = element("div", { class: "grids row", tabindex: 0, role: "application", "aria-label": label, keydown },
        views.map((view) => view.canvas));
    pointAt(0, 0);
    if (!layout.name) return element("div", { class: "layout" }, grids, readout);

    const paints = Object.keys(PAINTS);
    const legend = element("span", { class: "legend" },
        range(Math.min(8, 1 << layout.warps.length)).map((warp) => element("span", { style: `background: ${colour(warp)}` }, `${warp}`)));
    const choice = chips(paints, 0, (i) => {
        paint = paints[i];
        legend.hidden = paint !== "warp";
        pointAt(cursor.row, cursor.column);
    });
    choice.prepend("Colour by ");
    choice.append(legend);
    const caption = `${layout.name}: ${layout.shape.join(" x ")}${grid.folded ? `, in rows of ${grid.columns}` : ""}, ` +
        `${layout.elements_per_thread} in each thread. Numbers are lanes, or registers when coloured so. ` +
        "Point at an element to darken all that its thread holds.";
    return element("div", { class: "layout" }, grids, readout, choice, element("p", { class: "faint readout" }, caption));
}
