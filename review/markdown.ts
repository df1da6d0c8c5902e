/** This module renders a report as a comment on a pull request. */
import { rank } from "./change";
import { type Room, firstFew, buildSections, formatTotals, formatVerdict } from "./outline";
import type { Report } from "./report";

/** GitHub takes 65,536 characters. The rest is for what a workflow adds. */
export const MAX_BYTES = 60_000;
const MAX_NOTES = 40;
const MAX_LINE = 1000;
const MAX_DIAGRAM = 15_000;

/**
 * These limits are tried in turn until the report fits. The last resort only counts the changes, and so always fits.
 */
const ROOMS: readonly Room[] = [
  { changes: 10, details: 20, names: 500 },
  { changes: 3, details: 5, names: 60 },
  { changes: 1, details: 0, names: 5 },
];
const COUNTS_ONLY: Room = { changes: 0, details: 0, names: 0 };

const ZERO_WIDTH = "&#8203;";

/** Escapes text so that GitHub makes no markup, link, mention, issue reference or emoji of it. */
export function escapeMarkdown(text: string): string {
  const line = (text.length > MAX_LINE ? `${text.slice(0, MAX_LINE)}…` : text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, " ");
  return (
    line
      .trim()
      .replace(
        /[\\`*[\]<>&|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=\/\/)|(?<=www)\.|^[-+=#]|(?<=^\d+)[.)](?= |$)/gi,
        "\\$&",
      )
      // GitHub looks for these after it has read the escapes. A MAC can spell an emoji, such as :ab:.
      .replace(/@|#(?=\d)|(?<=\bGH)-(?=\d)|:(?=[\w+\\-]+:)/gi, `$&${ZERO_WIDTH}`)
  );
}

export function renderMarkdown(report: Report): string {
  for (const room of ROOMS) {
    const text = render(report, room);
    if (Buffer.byteLength(text) <= MAX_BYTES) return text;
  }
  return render({ ...report, diagram: undefined, notes: report.notes.map((note) => note.slice(0, 100)) }, COUNTS_ONLY);
}

function render(report: Report, room: Room): string {
  const { risk, changes, restarts, notes, diagram, fingerprint } = report;
  const sections = buildSections(report, room).map(({ title, lines }) => [
    `#### ${title}\n`,
    ...lines.flatMap((line) => [
      `- ${rank(line.risk) > rank("low") ? `**${line.risk}:** ` : ""}${escapeMarkdown(line.summary)}`,
      ...line.details.map((detail) => `  - ${escapeMarkdown(detail)}`),
    ]),
  ]);
  const blocks = [
    [`### Risk: ${risk} — ${escapeMarkdown(formatVerdict(report))}`],
    ...sections,
    restarts.length > 0 && [
      "#### Restarts on OPNsense\n",
      ...restarts.map(({ service, interrupts }) => `- ${service}: ${interrupts}`),
    ],
    notes.length > 0 && ["#### Notes\n", ...firstFew(notes, MAX_NOTES).map((note) => `- ${escapeMarkdown(note)}`)],
    changes.length > 0 && diagram && diagram.length <= MAX_DIAGRAM && [`\`\`\`mermaid\n${diagram}\`\`\``],
    [`${formatTotals(report)} Fingerprint: \`${fingerprint}\``],
  ];
  return `${blocks.flatMap((block) => (block ? [block.join("\n")] : [])).join("\n\n")}\n`;
}
