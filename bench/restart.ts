/** A rolling restart of the simulated control plane behind the real HAProxy. It needs the wire lab's programs, and root. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import setUpWire from "../__tests__/wire/support/set-up";
import type { Lab } from "../lab";
import { programPath } from "../model/package";
import { loadSiteFile, readSiteFile } from "../model/site/file";
import { toYaml } from "../model/yaml";
import { PATHS } from "../systems/okd/kubernetes";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { withLab } from "./lab";
import { type Result, duration, run } from "./measure";
import { RestartWire } from "./restart-wire";
import { REFERENCE } from "./sites";

/** The argument with which the benchmark calls itself inside namespaces of its own. */
export const ISOLATED_RESTART = "--isolated-restart";

const REQUEST_EVERY_MS = 100;
const REQUEST_LIMIT_MS = 5000;

interface Roll {
  readonly sent: number;
  readonly failed: number;
  readonly ms: number;
  /** From each VM's stop until its Node was Ready again, summed. */
  readonly bootMs: number;
}

export async function restart(): Promise<Result[]> {
  const isolate = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  const self = [process.execPath, process.argv[1] ?? "", ISOLATED_RESTART];
  const { output } = await run([...isolate, "sh", "-c", '"$@"; exit', "wire-lab", ...self]);
  return JSON.parse(output.trim().split("\n").at(-1) ?? "") as Result[];
}

export async function measureRestart(): Promise<Result[]> {
  await setUpWire();
  const topology = loadSiteFile(REFERENCE);
  const wire = await RestartWire.start(topology);
  return withLab(REFERENCE, { daemons: { haproxy: wire.haproxy } }, async (lab) => {
    const okdSite = (...args: string[]): ReturnType<typeof run> =>
      run([process.execPath, programPath("cli"), ...args], lab.env);
    await okdSite("up", REFERENCE, "--yes");
    const { output: kubeconfig } = await okdSite("kubeconfig", REFERENCE, "--out", "-");
    await wire.follow(lab);

    const masters = topology.masters.flatMap(({ name }) => ["--node", name]);
    const roll = async (file: string): Promise<Roll> => {
      await wire.untilAllUp();
      // Each request has a client of its own, and so a new connection.
      const request = (): Promise<unknown> =>
        new KubernetesClient(kubeconfig, topology.apiVip, REQUEST_LIMIT_MS).request("GET", PATHS.version);
      return measureRoll(lab, request, () => okdSite("restart", file, ...masters, "--yes"));
    };
    const ours = await roll(REFERENCE);
    // The command leaves the pools of an external load balancer alone.
    const external = join(lab.dir, "external.yaml");
    writeFileSync(external, toYaml({ ...readSiteFile(REFERENCE), loadBalancer: "external" }));
    return describe(ours, await roll(external), topology.masters.length);
  }).finally(() => wire.stop());
}

async function measureRoll(
  lab: Lab,
  request: () => Promise<unknown>,
  roll: () => Promise<{ ms: number }>,
): Promise<Roll> {
  const from = lab.events.length;
  const requests: Promise<unknown>[] = [];
  let failed = 0;
  const sending = setInterval(() => requests.push(request().catch(() => failed++)), REQUEST_EVERY_MS);
  // The last node's return to the pools is part of the restart.
  const { ms } = await roll().finally(() => sleep(15_000).then(() => clearInterval(sending)));
  await Promise.all(requests);
  const events = lab.events.slice(from);
  const boots = events.flatMap(({ kind, subject, at }, index) => {
    const ready = events.slice(index).find((later) => later.kind === "node-ready" && later.subject === subject);
    return kind === "vm-stopped" && ready ? [ready.at.getTime() - at.getTime()] : [];
  });
  return { sent: requests.length, failed, ms, bootMs: boots.reduce((sum, each) => sum + each, 0) };
}

function describe(ours: Roll, baseline: Roll, nodes: number): Result[] {
  return [
    {
      measure: "Requests that fail in a rolling restart of the control plane",
      seen: `${ours.failed} of ${ours.sent}; staying in the pools: ${baseline.failed} of ${baseline.sent}`,
      value: ours.failed,
      unit: "",
      goal: { atMost: 0 },
    },
    {
      measure: "What that restart adds to a node's own boot",
      seen: `${duration(ours.ms)} for ${nodes} nodes, ${duration(ours.bootMs)} of it booting`,
      value: (ours.ms - ours.bootMs) / nodes / 1000,
      unit: " s",
      goal: { atMost: 5 },
    },
  ];
}
