/** Faults of a site that has been deployed. Each is undone, since a deploy is dear. */
import { HANGS_UP } from "../../lab/network/listeners";
import { DRIFT_RULES } from "../../model/rules/live-catalog";
import { scriptPath } from "../../systems/boot-host/boot-files";
import { BOOT_HOST_ACCESS_LOG, BOOT_HOST_ROOT } from "../../systems/boot-host/layout";
import { type Rig, until } from "../support/rig";
import type { Draft } from "../support/sites";
import { HOUR } from "../support/world";
import { strangerAt } from "./before-cases";
import { type Case, type Undo, advance, assign, firstHost, override } from "./cases";

const MINUTE = 60_000;

/** Without a change, the file is deleted. */
function rewrite({ lab }: Rig, undo: Undo, path: string, change?: (text: string) => string) {
  const { files } = lab.bootHost()!;
  const file = path.startsWith("/") ? path : `${BOOT_HOST_ROOT}/${path}`;
  const old = files.read(file)!;
  undo(() => files.write(file, old));
  if (change) files.write(file, change(old.toString()));
  else files.delete(file);
}

const storeOf = ({ lab }: Rig) => lab.cluster().installation!.store;

/** Changes the conditions of an object of the cluster. */
function report(rig: Rig, undo: Undo, resource: Draft, name: string, ...conditions: object[]) {
  const old: Draft = storeOf(rig).get(resource, name);
  const dated = conditions.map((each) => ({ lastTransitionTime: rig.lab.clock.now().toISOString(), ...each }));
  storeOf(rig).put(resource, { ...old, status: { ...old.status, conditions: dated } });
  undo(() => storeOf(rig).put(resource, old));
}

/** The machine hangs, while Proxmox shows its VM as running. */
async function hang(rig: Rig, undo: Undo, name: string) {
  const from = rig.lab.events.length;
  const happened = (kind: string) => rig.lab.events.slice(from).some((event) => event.kind === kind);
  rig.lab.machines.get(name).powerOff();
  undo(() => (rig.lab.machines.get(name).powerOn(), until(() => happened("node-ready"))));
  await until(() => happened("node-lost"));
}

const degraded = (message: string) => ({ type: "Degraded", status: "True", message });
/** The operators report anew when the clock or a node has changed, which must not come after a case's own report. */
const settle = ({ lab }: Rig) => lab.cluster().installation!.reconcile();

/** In the reference site, installed and without its bootstrap node. */
export const INSTALLED: Case[] = [
  {
    rule: "service-down",
    says: /Unbound is stopped/,
    async spoil({ lab: { opnsense } }, undo) {
      const restart = () => opnsense.call("POST", "unbound/service/reconfigure");
      opnsense.failNextStart("unbound");
      await restart();
      undo(restart);
    },
  },
  { rule: "mcs-port-closed", says: /192\.168\.50\.10:22623/ },
  { rule: "corrupt-rootfs", says: /images\/rootfs has the SHA-256/ },
  {
    rule: "corrupt-kernel",
    says: /images\/kernel/,
    spoil: (rig, undo) => rewrite(rig, undo, "images/kernel", () => "old"),
  },
  {
    rule: "corrupt-initramfs",
    says: /images\/initramfs/,
    spoil: (rig, undo) => rewrite(rig, undo, "images/initramfs", () => "old"),
  },
  {
    rule: "missing-boot-image",
    says: /rootfs is answered with 404/,
    spoil: (rig, undo) => rewrite(rig, undo, "images/rootfs"),
  },
  {
    rule: "boot-script",
    says: /is not the script that was deployed/,
    spoil: (rig, undo) =>
      rewrite(rig, undo, scriptPath(rig.topology.workers[1].mac), (text) => text.replace("initrd=main ", "")),
  },
  {
    rule: "wrong-ignition",
    says: /worker-0\.ign would make that node a master node/,
    spoil: (rig, undo) => rewrite(rig, undo, "nodes/worker-0.ign", (text) => text.replace("worker.ign", "master.ign")),
  },
  {
    rule: "wrong-ignition",
    says: /worker\.ign is the config of the role master/,
    spoil: (rig, undo) => rewrite(rig, undo, "worker.ign", (text) => text.replace("config/worker", "config/master")),
  },
  {
    rule: "bootstrap-ign-exposed",
    severity: "warning",
    says: /still served/,
    spoil(rig, undo) {
      const host = rig.lab.bootHost()!;
      const real = host.http.bind(host);
      assign(undo, host, {
        http: (from, port, method, path) => real(from, port, method, path.replace("bootstrap.ign", "master.ign")),
      });
    },
  },
  {
    rule: "vm-stopped",
    says: /of worker-1 is stopped on pve/,
    async spoil(rig, undo) {
      const power = (action: string) =>
        rig.lab.proxmox.call("POST", `/nodes/pve/qemu/${rig.topology.workers[1].vm!.id}/status/${action}`);
      await hang(rig, undo, "worker-1");
      await power("stop");
      undo(() => power("start"));
    },
  },
  {
    rule: "node-not-ready",
    severity: "warning",
    says: /worker-0 .* Kubelet stopped posting/,
    spoil: (rig, undo) => hang(rig, undo, "worker-0"),
  },
  {
    rule: "csr-pending",
    says: /worker-0 has waited \d+ minutes .* client certificate \(returning\)/,
    async spoil(rig, undo) {
      await hang(rig, undo, "worker-0");
      await rig.lab.cluster().submitCsr({ name: "returning", node: rig.topology.workers[0].fqdn });
      undo(() => storeOf(rig).delete("certificatesigningrequests", "returning"));
      advance(rig, undo, 11 * MINUTE);
    },
  },
  {
    rule: "no-cni",
    says: /worker-0 has had no CNI configuration for \d\d minutes/,
    async spoil(rig, undo) {
      await hang(rig, undo, "worker-0");
      const ready = {
        type: "Ready",
        status: "False",
        message: "no CNI configuration file in /etc/kubernetes/cni/net.d/",
      };
      report(
        rig,
        () => undefined,
        "nodes",
        rig.topology.workers[0].fqdn,
        { type: "DiskPressure", status: "Unknown" },
        ready,
      );
      advance(rig, undo, 25 * MINUTE);
    },
  },
  {
    rule: "operator-degraded",
    says: /ingress has been degraded for \d\d minutes: canary checks fail\. authentication and console need it/,
    async spoil(rig, undo) {
      await settle(rig);
      const lastTransitionTime = new Date(Date.now() - 30 * MINUTE).toISOString();
      for (const name of ["authentication", "console"])
        report(rig, undo, "clusteroperators", name, degraded("no route"));
      report(rig, undo, "clusteroperators", "ingress", { ...degraded("canary checks fail"), lastTransitionTime });
    },
  },
  {
    rule: "operator-degraded",
    says: /authentication has been degraded for 3 days/,
    async spoil(rig, undo) {
      await settle(rig);
      const lastTransitionTime = new Date(Date.now() - 72 * HOUR).toISOString();
      report(rig, undo, "clusteroperators", "network", degraded("rolling out"));
      report(rig, undo, "clusteroperators", "authentication", { ...degraded("bad LDAP"), lastTransitionTime });
    },
  },
  {
    rule: "operator-degraded",
    severity: "warning",
    says: /authentication has been degraded/,
    async spoil(rig, undo) {
      await settle(rig);
      for (const name of ["etcd", "authentication"]) report(rig, undo, "clusteroperators", name, degraded("unwell"));
    },
    look: { skip: ["etcd-degraded"] },
  },
  {
    rule: "version-failing",
    severity: "warning",
    says: /MultipleErrors, which stands for dns \(.*\), console \(.*\) and Could not update role/,
    async spoil(rig, undo) {
      await settle(rig);
      const message =
        'Multiple errors are preventing progress:\n* Cluster operators console, dns are not available\n* Could not update role "x"';
      // Without Available, the lab would take the cluster for one that is still installing, and report anew.
      const failing = { type: "Failing", status: "True", reason: "MultipleErrors", message };
      report(rig, undo, "clusterversions", "version", { type: "Available", status: "True" }, failing);
    },
  },
  {
    rule: "pool-misses-member",
    says: /healthy on master-0 \(192\.168\.50\.11\), master-1/,
    spoil: (rig, undo) => override(rig, undo, "192.168.50.10:6443", HANGS_UP),
  },
  {
    rule: "api-down",
    says: /neither at 192\.168\.50\.10:6443/,
    spoil: (rig, undo) =>
      rig.topology.masters.forEach(({ ip }) => override(rig, undo, `${ip}:6443`, "connection refused")),
  },
  {
    rule: "foreign-cluster",
    says: /kubeconfig does not accept/,
    spoil: async (rig, undo) =>
      override(rig, undo, "192.168.50.10:6443", await strangerAt(`api.${rig.topology.domain}`)),
  },
];

/** Ends the boot host's log of the worker before its first request that matches. */
function workerStopsAt(rig: Rig, undo: Undo, request: RegExp, status?: number) {
  rewrite(rig, undo, BOOT_HOST_ACCESS_LOG, (text) => {
    const own = text.split("\n").filter((line) => line.startsWith(`${rig.topology.workers[0].ip} `));
    const index = own.findIndex((line) => request.test(line));
    return [...own.slice(0, index), ...(status ? [own[index].replace('" 200 ', `" ${status} `)] : []), ""].join("\n");
  });
}

/** In a site of one control-plane node and one worker, whose bootstrap has not completed. */
export const BOOTSTRAPPING: Case[] = [
  {
    rule: "ageing-ignition",
    severity: "warning",
    says: /13 hours old/,
    spoil: (rig, undo) => advance(rig, undo, 13 * HOUR),
    look: { skip: ["stalled"] },
  },
  {
    rule: "expired-ignition",
    says: /expired 2 hours ago/,
    spoil(rig, undo) {
      // From the deadline, since the tests before this one take their time.
      const left = Date.parse(rig.attributes("okdsite_installation").boot_deadline) - rig.lab.clock.now().getTime();
      advance(rig, undo, left + 2 * HOUR);
    },
  },
  {
    rule: "early-ignition",
    says: /valid from .* and on pve it is/,
    spoil: (rig, undo) => assign(undo, firstHost(rig), { clockOffsetMs: -6 * HOUR }),
    look: { skip: ["clock-skew"] },
  },
  {
    rule: "node-not-booting",
    says: /no request for the script of worker-0/,
    spoil: (rig, undo) => (workerStopsAt(rig, undo, /\/hosts\//), advance(rig, undo, 11 * MINUTE)),
  },
  {
    rule: "node-boot-stuck",
    says: /worker-0 fetched \/images\/initramfs \d+ minutes ago/,
    spoil: (rig, undo) => (workerStopsAt(rig, undo, /rootfs/), advance(rig, undo, 21 * MINUTE)),
  },
  {
    rule: "boot-file-refused",
    says: /worker-0, for \/images\/kernel, with 403/,
    spoil: (rig, undo) => workerStopsAt(rig, undo, /kernel/, 403),
  },
  {
    rule: "csr-localhost",
    says: /localhost in nameless, and nothing has come from worker-0/,
    async spoil(rig, undo) {
      await rig.lab.cluster().submitCsr({ name: "nameless", node: "localhost.localdomain" });
      undo(() => storeOf(rig).delete("certificatesigningrequests", "nameless"));
    },
  },
  {
    rule: "stalled",
    says: /no check found a cause\. Not available yet: etcd, kube-apiserver, .* Ruled out: the CPUs, spinning disks, .*DNS.* the boot files/,
    spoil: (rig, undo) => advance(rig, undo, 71 * MINUTE),
  },
];

/** In that site, once bootstrap has completed and no deploy waits for the worker. */
export const UNATTENDED: Case[] = [
  {
    rule: "csr-pending",
    says: /worker-0 has waited \d+ minutes .* client certificate/,
    spoil: (rig, undo) => advance(rig, undo, 11 * MINUTE),
  },
  {
    rule: "node-not-joined",
    says: /worker-0 has its Ignition config, and has asked for no certificate/,
    spoil(rig, undo) {
      storeOf(rig).delete("certificatesigningrequests", rig.lab.cluster().csrs.at(-1)!.name);
      advance(rig, undo, 41 * MINUTE);
    },
  },
];

/** Named by tests of their own, which follow a whole deploy. */
export const THROUGH_A_DEPLOY = [
  "csr-unissued",
  "etcd-degraded",
  "bootstrap-left-over",
  "state-lost",
  "cluster-unhealthy",
  ...Object.keys(DRIFT_RULES),
  "registry-off",
];
