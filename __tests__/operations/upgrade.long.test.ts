import { releaseImageOf } from "../../lab/installer/release";
import type { OperationContext } from "../../operations/context";
import { waitForHealth } from "../../operations/health";
import { type Upgrade, upgradeCluster } from "../../operations/upgrade";
import { PATHS } from "../../systems/okd/kubernetes";
import { KubernetesError } from "../../systems/okd/live/client/client";
import { useInstalledSite } from "../support/installed";
import { interruptAtEveryRequest } from "../support/interrupt";
import { until } from "../support/rig";
import type { Draft } from "../support/sites";

const GATE = "ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20";

const site = useInstalledSite("opnsense-3x2");
const installation = () => site.lab.cluster().installation!;
const operator = () => installation().versionOperator;
const version = (): Draft => installation().store.get("clusterversions", "version")!;
const pools = (): Draft[] => installation().store.list("machineconfigpools");

let build = 100;
const nextBuild = (minor = "4.19") => `${minor}.0-okd-scos.${++build}`;
/** The release that the cluster had accepted at each backup. */
let backups: string[];
let reports: string[];

function upgrade(release: string, more: Partial<Upgrade> = {}, signal = new AbortController().signal): Promise<void> {
  const context: OperationContext = {
    client: site.kubernetes,
    proxmox: () => site.proxmox,
    topology: site.topology,
    minutes: { drain: 1, ready: 1 },
    signal,
    report: (line) => reports.push(line),
  };
  const steps = {
    findImage: async () => releaseImageOf(release),
    backUp: async () => backups.push(version().status.desired.version),
  };
  return upgradeCluster({ release, acknowledge: [], timeoutMinutes: 1, ...steps, ...more }, context);
}

function expectDone(release: string): void {
  expect(operator().history[0]).toMatchObject({ version: release, state: "Completed" });
  for (const { spec, status } of pools()) expect(status.configuration).toEqual(spec.configuration);
}

const settle = () => waitForHealth(site.kubernetes, { timeoutMs: 30_000 });

beforeEach(async () => {
  [backups, reports] = [[], []];
  await settle();
});

test("an unhealthy cluster, a failed backup and a missing acknowledgement leave the cluster as it is", async () => {
  const worker = site.topology.workers[0].fqdn;
  installation().pools.degraded.set(worker, "disk full");
  await until(() => pools().some(({ status }) => status.degradedMachineCount));
  await expect(upgrade(nextBuild())).rejects.toThrow(/is not started.*disk full.*cluster-unhealthy/);
  installation().pools.degraded.clear();
  await settle();

  await expect(upgrade(nextBuild(), { backUp: () => Promise.reject(new Error("no space")) })).rejects.toThrow(
    "no space",
  );
  await expect(upgrade(nextBuild("4.20"))).rejects.toThrow(/v1beta1 API is removed.*missing-acknowledgement/);
  expect(backups).toEqual([]);
  expect(version().spec.desiredUpdate).toBeUndefined();
});

test("a VM that still runs with an older CPU type holds up a release that needs more, even a forced one", async () => {
  const { config } = site.lab.proxmox.vms.get(site.topology.workers[1].vm!.id)!;
  const { cpu } = config;
  const release = nextBuild("4.20");
  config.cpu = "cputype=x86-64-v2-AES";
  const outcome = upgrade(release, { force: release }).finally(() => (config.cpu = cpu));
  await expect(outcome).rejects.toThrow(/worker-1 runs with the CPU type x86-64-v2-AES.*needs x86-64-v3/);
});

test("a refused request is withdrawn, and force holds for its own release alone", async () => {
  const [first, second] = [nextBuild(), nextBuild()];
  operator().unsigned.add(first).add(second);
  await expect(upgrade(first)).rejects.toThrow(/cannot be verified.*release-refused.*\n.*withdrawn/);
  expect(version().spec.desiredUpdate).toBeUndefined();

  await upgrade(first, { force: first });
  expectDone(first);

  await settle();
  await expect(upgrade(second, { force: first })).rejects.toThrow("release-refused");
  expectDone(first);
});

test("a wait that runs out says where the upgrade stands, and the next run joins it", async () => {
  const release = nextBuild();
  site.lab.cluster().hold("upgrade");
  await expect(upgrade(release, { timeoutMinutes: 0.03 })).rejects.toThrow(/12% complete.*\n.*upgradeMinutes/);
  await expect(upgrade(nextBuild())).rejects.toThrow("upgrade-under-way");
  site.lab.cluster().release("upgrade");
  await upgrade(release);
  expectDone(release);
  expect(backups).toHaveLength(1);
});

test("an API that fails during the wait is waited out", async () => {
  const release = nextBuild();
  const fetch = jest.spyOn(site.kubernetes, "request");
  const running = upgrade(release);
  await until(() => operator().history[0].version === release);
  fetch.mockRejectedValueOnce(new KubernetesError(503, "the server is shutting down"));
  await running.finally(() => fetch.mockRestore());
  expectDone(release);
  expect(reports).toContain(`Upgrading to ${release}: the API fails (the server is shutting down).`);
});

test("interrupted at any request, an upgrade starts once, after a backup, and finishes", async () => {
  let [from, release] = ["", ""];
  // Each round is a step to the next minor version, with a gate of its own.
  let minor = 100;
  const gate = () => `ack-5.${minor - 1}-test`;
  await upgrade(nextBuild("4.20"), { acknowledge: [GATE] });
  await settle();
  await upgrade("5.100.0-okd-scos.1", { force: "5.100.0-okd-scos.1" });

  const seen = new Set<string>();
  const interrupted = await interruptAtEveryRequest({
    async prepare() {
      await settle();
      [from, release, backups] = [operator().history[0].version, nextBuild(`5.${++minor}`), []];
      seen.clear();
      const metadata = { namespace: "openshift-config-managed", name: "admin-gates" };
      installation().store.put("configmaps", { metadata, data: { [gate()]: "Read this." } });
    },
    // The gate's reads are many, and come twice. One of them stands for all.
    at({ method, path }) {
      const isOwn = /clusterversions|admin-|machineconfigpools/.test(path);
      const key = isOwn ? `${method} ${path} ${version().spec.desiredUpdate.version}` : "gate";
      return !seen.has(key) && Boolean(seen.add(key));
    },
    run: (signal) => upgrade(release, { acknowledge: [gate()] }, signal),
    check() {
      expectDone(release);
      expect(operator().history[1].version).toBe(from);
      expect(version().spec.desiredUpdate.force).toBe(false);
      expect(new Set(backups)).toEqual(new Set([from]));
    },
  });
  expect(interrupted).toEqual(
    expect.arrayContaining([`PATCH ${PATHS.version}`, expect.stringMatching(/PATCH .*admin-acks/)]),
  );
}, 120_000);
