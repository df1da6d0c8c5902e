/** Follows docs/tutorial.md as a reader does: its own commands, in one shell, on a terminal. The lab is the hardware. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Terminal } from "@xterm/headless";
import { programPath } from "../model/package";
import { DEFAULT_RELEASE } from "../model/release";
import { onTerminal } from "./cli/terminal";
import { listBlocks, readPage } from "./support/manual";
import { sample, sampleFile } from "./support/sites";
import { linkPackages } from "./support/user-project";

const PAGE = "docs/tutorial.md";
const CONSOLE = "https://console-openshift-console.apps.okd.home.internal";
const QUESTIONS: [question: string, answer: string][] = [
  ["Cluster name", "\n"],
  ["Base domain", "home.internal\n"],
  ["OKD release", "\n"],
  ["SSH public key", `${sample().sshKey}\n`],
  ["Control-plane nodes", "\n"],
  ["Workers", "\n"],
];
const AGREE: [question: string, answer: string] = ["Deploy this?", "y\n"];

/** Returns what a reader finds on the terminal afterwards, by scrolling back. */
async function replay(output: string): Promise<string[]> {
  const terminal = new Terminal({ cols: 80, rows: 24, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(output, resolve));
  const { active } = terminal.buffer;
  return Array.from({ length: active.length }, (_, row) => active.getLine(row)!.translateToString(true));
}

test("the tutorial's commands lead from empty machines to a cluster with a login, a registry and a sealed state", async () => {
  const dir = mkdtempSync(join(tmpdir(), "okd-tutorial-"));
  linkPackages(dir);
  mkdirSync(join(dir, "node_modules", ".bin"));
  symlinkSync(programPath("cli"), join(dir, "node_modules", ".bin", "okd-site"));
  const commands = listBlocks(PAGE, "sh").flatMap(({ text }) => (text.startsWith("# Needs ") ? [] : text));
  // The lab names the file that describes its hardware, but a reader's shell names none.
  const script = ["unset OKD_SITE", ...commands, "npx okd-site status --json >status.json"];
  script.push("env -u OKD_SITE_PASSPHRASE npx okd-site kubeconfig --password || true");
  writeFileSync(join(dir, "tutorial.sh"), script.join("\n"));
  const env = { ...process.env, NO_COLOR: "1", npm_config_offline: "true", npm_config_progress: "false" };
  // Both lengthen each start of a provider, as in the rig.
  Object.assign(env, { NODE_EXTRA_CA_CERTS: undefined, TF_DISABLE_PLUGIN_TLS: "1" });
  try {
    // The largest sample makes `init --discover` find a CARP pair and several hosts too.
    const { status, screen } = await onTerminal(
      `lab '${sampleFile("production")}' -- sh -e tutorial.sh`,
      { cwd: dir, env, timeout: 450_000 },
      [...QUESTIONS, AGREE, AGREE, AGREE],
    );
    expect([status, screen.slice(-3000)]).toEqual([0, expect.stringContaining("The state is sealed, and")]);
    // The rehearsal leaves nothing behind, so the real run installs too. The first day's deploy only adds to that.
    expect(screen.match(/(?<=this deploy )\w+ the \w+/g)).toEqual([
      "installs the cluster",
      "installs the cluster",
      "adds the logins",
    ]);
    expect(screen).toContain(CONSOLE);
    // The live view leaves each finished stage on the screen, and no row of an earlier frame.
    const rows = await replay(screen);
    expect(rows.filter((row) => row.startsWith("✓ Making certificates and configs"))).toHaveLength(2);
    expect(rows.filter((row) => /^[·▶]/.test(row))).toEqual([]);
    expect(rows).toContainEqual(expect.stringMatching(/^\w{5}(-\w{5}){3}$/));
    const read = (name: string): string => readFileSync(join(dir, name), "utf8");
    expect(read("site.yaml")).toMatch(/vhid: 40[^]*proxmoxNode: pve3[^]*admins: \[ann\]/);
    expect(read("report.md")).toContain(DEFAULT_RELEASE);
    expect(read("kubeconfig")).toContain("https://api.okd.home.internal:6443");
    // `status` would report a login that differs from the file, or a registry without storage.
    expect(JSON.parse(read("status.json"))).toMatchObject({ phase: "installed", findings: [] });
    expect(
      [CONSOLE, ...QUESTIONS.map(([text]) => `| ${text} `)].filter((text) => !readPage(PAGE).includes(text)),
    ).toEqual([]);
  } finally {
    rmSync(dir, { recursive: true });
  }
});
