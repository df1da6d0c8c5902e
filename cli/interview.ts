/** The questions of `okd-site init`. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { DEFAULT_RELEASE } from "../model/release";
import * as field from "../model/site/fields";
import { siteSchema } from "../model/site/schema";
import { proposeCounts } from "../model/site/spread";
import type { Answers } from "../model/site/starter";
import { decode } from "../model/text";
import type { Ask } from "./dialogue";

function ownPublicKey(): string | undefined {
  const files = ["id_ed25519", "id_ecdsa", "id_rsa"].map((name) => join(homedir(), ".ssh", `${name}.pub`));
  return files
    .filter((file) => existsSync(file))
    .map((file) => field.sshKeys.safeParse(decode(readFileSync(file))).data)
    .find(Boolean);
}

/** Asks for what is not known yet. */
export async function interview(known: Answers, ask: Ask): Promise<Answers> {
  const fitting = known.rooms ? proposeCounts(known.rooms) : { masters: 3, workers: 2 };
  return {
    ...known,
    name: known.name ?? (await ask("Cluster name", field.domain, "okd")),
    baseDomain: known.baseDomain ?? (await ask("Base domain, such as example.com", field.domain)),
    release: await ask("OKD release", siteSchema.shape.release, DEFAULT_RELEASE),
    sshKey: known.sshKey ?? (await ask("SSH public key", field.sshKeys, ownPublicKey())),
    cidr: known.cidr ?? (await ask("Machine network, such as 192.168.50.0/24", field.cidr)),
    proxmoxEndpoint: known.proxmoxEndpoint ?? (known.proxmox ? undefined : await askEndpoint("proxmox", ask)),
    opnsenseEndpoint: known.opnsenseEndpoint ?? (known.opnsense ? undefined : await askEndpoint("opnsense", ask)),
    masters: known.masters ?? (await ask("Control-plane nodes, 1 or 3", field.whole(1, 9), String(fitting.masters))),
    workers: known.workers || (await ask("Workers", field.whole(0, 200), String(known.workers ?? fitting.workers))),
  };
}

const ENDPOINT_QUESTIONS = {
  proxmox: "Proxmox, such as https://192.168.50.2:8006",
  opnsense: "OPNsense, such as https://192.168.50.1:8443",
};

export function askEndpoint(system: keyof typeof ENDPOINT_QUESTIONS, ask: Ask): Promise<string | undefined> {
  return ask(ENDPOINT_QUESTIONS[system], field.url(["https"]));
}
