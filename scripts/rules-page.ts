/** docs/rules.md, from the two catalogs and from the checks themselves. */
import { CHECKS } from "../checks";
import { OFFLINE_RULES, type Rule } from "../model/rules/catalog";
import * as live from "../model/rules/live-catalog";

type Rules = Readonly<Record<string, Rule>>;
type Column = readonly [title: string, cell: (name: string, rule: Rule) => string];

const GATES = { surroundings: "first gate", boot: "second gate", resource: "always" };

function formatGates(name: string): string {
  const gates = CHECKS.find(([rule]) => rule === name)?.[1].gates ?? [];
  return gates.length > 1 ? "both gates" : gates.map((gate) => GATES[gate]).join();
}

const SKIPPABLE: Column = ["Errors can be skipped", (_, { overridable }) => (overridable ? "yes" : "")];
const IN_A_DEPLOY: Column = ["In a deploy", formatGates];

function section(title: string, rules: Rules, ...more: Column[]): string {
  const columns: Column[] = [
    ["Rule", (name) => `\`${name}\``],
    ["Severity", (_, { severity }) => severity],
    ...more,
    ["Finds", (_, { meaning }) => meaning.replaceAll("|", "\\|")],
  ];
  const rows = [
    columns.map(([heading]) => heading),
    columns.map(() => "---"),
    ...Object.entries(rules).map(([name, rule]) => columns.map(([, cell]) => cell(name, rule))),
  ];
  return `${title}\n\n${rows.map((row) => `| ${row.join(" | ")} |`).join("\n")}\n`;
}

const count = (rules: Rules): number => Object.keys(rules).length;

export function rulesPage(): string {
  return [
    `# Rules

<!-- Written by \`npm run docs\` from model/rules and the live checks. -->

Every finding carries one of these names: ${count(OFFLINE_RULES)} offline rules and ${count(live.LIVE_RULES)} live ones. The severity "either" means that the
worse cases are errors and the rest warnings. [Troubleshooting](troubleshooting.md) explains the commands.
`,
    section(
      "## Offline\n\n`okd-site validate` and synthesis apply these. `skipChecks` switches off any warning, and the errors marked below.",
      OFFLINE_RULES,
      SKIPPABLE,
    ),
    `## Live

Findings are listed in the order of these tables, errors first. \`skipChecks\` and \`--skip\` switch off any of them.
"In a deploy" names the [gate](troubleshooting.md#the-gates-of-a-deploy) that runs the check. "Always" means that the plan or
the resource concerned refuses the same fault, even when the rule is skipped.
`,
    section("### Proxmox", live.PROXMOX_RULES, IN_A_DEPLOY),
    section("### OPNsense", live.OPNSENSE_RULES, IN_A_DEPLOY),
    section("### The network", live.NETWORK_RULES, IN_A_DEPLOY),
    section("### Certificates and boot files", live.BOOT_RULES, IN_A_DEPLOY),
    section("### The install\n\nA deploy runs these when a wait runs out.", live.STATUS_RULES),
    section("### Drift\n\n`status` and the end of `up` list these for an installed cluster.", live.DRIFT_RULES),
    section("### Notes\n\n`status` and the end of `up` mention these.", live.NOTE_RULES),
    section(
      "### A node's journal\n\n`status` applies these to the journals that it reads, and `status --log` to a file. A cause that has passed is a warning.",
      live.LOG_RULES,
    ),
  ].join("\n");
}
