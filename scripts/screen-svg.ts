/** Draws lines of an emulated terminal as an SVG picture. */
import type { IBufferCell, IBufferLine } from "@xterm/headless";

const [FONT_SIZE, CELL_WIDTH, LINE_HEIGHT, MARGIN] = [15, 9, 20, 18];
const FONTS = "ui-monospace, Menlo, 'DejaVu Sans Mono', 'Liberation Mono', monospace";
const [BACKGROUND, FOREGROUND] = ["#14181f", "#e6edf3"];
/** These are the terminal's eight colours, in their order. */
const PALETTE = ["#6e7681", "#ff7b72", "#56d364", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", FOREGROUND];

function renderStyle(cell: IBufferCell): string {
  return [
    cell.isFgPalette() ? ` fill="${PALETTE[cell.getFgColor() % PALETTE.length]}"` : "",
    cell.isBold() ? ' font-weight="bold"' : "",
    cell.isDim() ? ' fill-opacity="0.6"' : "",
  ].join("");
}

const escapeXml = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** Each word gets its own position, so that the columns line up in any font. */
function renderLine(line: IBufferLine, row: number): string[] {
  const words = [...line.translateToString().matchAll(/\S+/g)].map(({ 0: word, index }) => {
    const cell = line.getCell(index);
    return `<tspan x="${MARGIN + index * CELL_WIDTH}"${cell ? renderStyle(cell) : ""}>${escapeXml(word)}</tspan>`;
  });
  return words.length > 0 ? [`<text y="${MARGIN + FONT_SIZE + row * LINE_HEIGHT}">${words.join(" ")}</text>`] : [];
}

export function renderScreen(lines: readonly IBufferLine[], columns: number, title: string): string {
  const [width, height] = [2 * MARGIN + columns * CELL_WIDTH, 2 * MARGIN + lines.length * LINE_HEIGHT];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${escapeXml(title)}</title>`,
    `<rect width="100%" height="100%" rx="8" fill="${BACKGROUND}"/>`,
    `<g font-family="${FONTS}" font-size="${FONT_SIZE}" fill="${FOREGROUND}">`,
    ...lines.flatMap(renderLine),
    "</g>",
    "</svg>\n",
  ].join("\n");
}
