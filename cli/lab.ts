import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { resolve } from "node:path";
import { Lab } from "../lab";
import { ALL_FAULTS } from "../lab/faults";
import { SiteError, errorMessage } from "../model/errors";
import { siteFileName } from "../model/site/file";
import { followEdits } from "./lab-edits";
import { type OrderOptions, listOrders, sendOrders } from "./lab-orders";
import { UsageError } from "./output";
import { findSites, isFileNamed } from "./sites";

export interface LabOptions extends OrderOptions {
  readonly fault: readonly string[];
  readonly listFaults?: boolean;
  readonly opnsenseRelease?: string;
}

export async function lab(given: string | undefined, command: readonly string[], options: LabOptions): Promise<number> {
  if (options.listFaults) {
    const width = Math.max(...Object.keys(ALL_FAULTS).map((name) => name.length));
    for (const [name, { description }] of Object.entries(ALL_FAULTS))
      console.log(`${name.padEnd(width)}  ${description}`);
    return 0;
  }
  const unknown = [...options.fault, ...options.inject].find((name) => !Object.hasOwn(ALL_FAULTS, name));
  if (unknown) throw new UsageError(`There is no fault named ${unknown}. See --list-faults.`);
  const orders = listOrders(options);
  if (orders.length > 0) {
    if (command.length === 0 && options.fault.length === 0 && !options.opnsenseRelease) return sendOrders(orders);
    throw new UsageError("--advance and --inject steer a lab that runs already. Give them alone, inside that lab.");
  }
  if (command.length === 0) throw new UsageError("Give the command after --, as in: okd-site lab -- npx cdktf deploy");
  return inLab(given, { faults: options.fault, opnsenseRelease: options.opnsenseRelease }, (_, run) => run(command));
}

type Run = (command: readonly string[]) => Promise<number>;

/** Starts an empty lab for the project's sites, follows their edits, and removes the lab afterwards. */
export async function inLab(
  given: string | undefined,
  props: Omit<Parameters<typeof Lab.start>[0], "sites">,
  use: (lab: Lab, run: Run) => Promise<number>,
): Promise<number> {
  const sites = (await findSites(given)).map(({ topology }) => topology);
  const running = await Lab.start({ ...props, sites });
  const proxmox = running.workspace?.proxmoxProvider === "real" ? "the real bpg/proxmox" : "a stand-in for bpg/proxmox";
  console.error(`okd-site lab: Proxmox, OPNsense and OKD are simulated on loopback, with ${proxmox}.`);
  console.error("okd-site lab: hooks run for real on this machine, and so does any other provider in your app.");
  const stopFollowing = followEdits(given, running);
  // A project with an app of its own may have no site file.
  const named = isFileNamed(given) ? { OKD_SITE: resolve(siteFileName(given)) } : {};
  try {
    return await use(running, (command) => execute(command, { ...running.env, ...named }));
  } finally {
    await stopFollowing();
    await running.stop();
  }
}

async function execute([program = "", ...args]: readonly string[], env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(program, args, { env, stdio: "inherit" });
  // The lab must outlive the command, which gets the terminal's Ctrl-C by itself.
  const ignore = (): void => undefined;
  const pass = (signal: NodeJS.Signals): void => void child.kill(signal);
  process.on("SIGINT", ignore).on("SIGTERM", pass).on("SIGHUP", pass);
  try {
    const [status, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
    return status ?? 128 + constants.signals[signal];
  } catch (error) {
    throw new SiteError(`Cannot run ${program}: ${errorMessage(error)}.`, "Check the command after --.");
  } finally {
    process.off("SIGINT", ignore).off("SIGTERM", pass).off("SIGHUP", pass);
  }
}
