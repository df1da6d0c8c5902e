/** The questions of `okd-site init`. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type * as z from "zod";
import { SiteError } from "../model/errors";
import { DEFAULT_RELEASE } from "../model/release";
import * as field from "../model/site/fields";
import { explainIssue } from "../model/site/issues";
import { siteSchema } from "../model/site/schema";
import type { Answers } from "../model/site/starter";
import { decode } from "../model/text";
import { colors } from "./output";

function ownPublicKey(): string | undefined {
  const files = ["id_ed25519", "id_ecdsa", "id_rsa"].map((name) => join(homedir(), ".ssh", `${name}.pub`));
  return files
    .filter((file) => existsSync(file))
    .map((file) => field.sshKeys.safeParse(decode(readFileSync(file))).data)
    .find(Boolean);
}

/** Asks for what is not known yet. An empty answer takes the proposal, or leaves a blank in the file. */
export async function interview(
  known: Answers,
  input: NodeJS.ReadableStream = process.stdin,
  output: NodeJS.WritableStream = process.stdout,
): Promise<Answers> {
  const terminal = createInterface({ input, output });
  // Unlike question(), this keeps lines that were typed or pasted ahead, and ends on Ctrl-C and Ctrl-D.
  const lines = terminal[Symbol.asyncIterator]();
  let isOpen = true;
  terminal.on("close", () => (isOpen = false));

  async function ask<T>(text: string, schema: z.ZodType<T>, proposal?: string): Promise<T | undefined> {
    const shown = proposal && proposal.length > 40 ? `${proposal.slice(0, 24)}...${proposal.slice(-16)}` : proposal;
    terminal.setPrompt(`${text}${shown ? ` [${shown}]` : ""}: `);
    for (;;) {
      if (isOpen) terminal.prompt();
      const typed = await lines.next();
      if (typed.done) throw new SiteError("\nNothing was written.", "Run `okd-site init` again when you are ready.");
      const answer = typed.value.trim() || proposal;
      if (!answer) return undefined;
      const { data, error } = schema.safeParse(answer);
      const [issue] = error?.issues ?? [];
      if (!issue) return data;
      const { fault, fix } = explainIssue(issue);
      output.write(`${colors.yellow(`  That ${fault}. ${fix}`)}\n`);
    }
  }

  output.write("Press Enter to take the [proposal], or to leave a blank that you fill in later.\n");
  try {
    return {
      ...known,
      name: known.name ?? (await ask("Cluster name", field.domain, "okd")),
      baseDomain: known.baseDomain ?? (await ask("Base domain, such as example.com", field.domain)),
      release: await ask("OKD release", siteSchema.shape.release, DEFAULT_RELEASE),
      sshKey: known.sshKey ?? (await ask("SSH public key", field.sshKeys, ownPublicKey())),
      cidr: known.cidr ?? (await ask("Machine network, such as 192.168.50.0/24", field.cidr)),
      proxmoxEndpoint: await ask("Proxmox, such as https://192.168.50.2:8006", field.url(["https"])),
      opnsenseEndpoint: await ask("OPNsense, such as https://192.168.50.1:8443", field.url(["https"])),
      masters: known.masters ?? (await ask("Control-plane nodes, 1 or 3", field.whole(1, 9), "3")),
      workers: known.workers || (await ask("Workers", field.whole(0, 200), String(known.workers ?? 2))),
    };
  } finally {
    terminal.close();
  }
}
