/** Real plans from the lab, against what two site files predict. Edits share a plan, since each costs seconds. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformResource, TerraformVariable } from "cdktf";
import { ClusterHook } from "../../index";
import { findEngine } from "../../lab/workspace";
import { readPlan } from "../../review/plan";
import { type Report, buildReport } from "../../review/report";
import { OkdSiteStack } from "../../stacks/okd-site-stack";
import { Rig, succeeded } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { type Edit, addWorker, between, edited, lines } from "./support";

const BASE = edited(sample(), ({ workers: { nodes } }) => {
  nodes["worker-0"] = { ip: "192.168.50.21", dataDisksGiB: [50] };
  nodes["worker-8"] = "192.168.50.28";
});

const nextGeneration: Edit = (site) => (site.workers.nodes["worker-0"].generation = 2);

/** The notes tell what only one form can know. */
const comparable = (report: Report) => ({ ...report, notes: [] });

async function planned(rig: Rig, ...args: string[]): Promise<{ report: Report; json: string }> {
  succeeded(await rig.tryPlan(...args));
  const { stdout: json } = succeeded(await rig.terraform("show", "-json", "plan").done);
  return { report: buildReport(readPlan(JSON.parse(json), "plan")), json };
}

describe("Terraform", () => {
  let rig: Rig;
  beforeAll(async () => (rig = await Rig.start(BASE, { engine: await findEngine("terraform") })));
  afterAll(() => rig.stop());

  async function agreed(edits: Edit[]): Promise<Report> {
    rig.site = edited(BASE, ...edits);
    const { report } = await planned(rig, "-refresh=false");
    expect(comparable(report)).toEqual(comparable(between(BASE, rig.site)));
    return report;
  }

  test("the second deploy retires bootstrap, and restarts just what the review says", async () => {
    await rig.apply();
    const { report } = await planned(rig);

    const restarts = await rig.restartsDuring(async () => succeeded(await rig.terraform("apply", "plan").done));

    expect(lines(report)).toEqual(["low: retires bootstrap at 192.168.50.14: VM, DNS, lease, API pools, boot files"]);
    expect(report.restarts.map(({ service }) => service)).toEqual(["Unbound", "Dnsmasq", "HAProxy"]);
    expect(report.notes).toEqual([]);
    // The filter's reload is part of Dnsmasq's restart.
    expect(restarts).toEqual({ unbound: 1, dnsmasq: 1, filter: 1, haproxy: 1 });
  });

  test("both forms agree on nodes that come, go, grow and move, on a deleted disk and on a moved VIP", async () => {
    const report = await agreed([
      addWorker,
      ({ workers: { nodes } }) => {
        delete nodes["worker-1"];
        Object.assign(nodes["worker-0"], { diskGiB: 200, dataDisksGiB: [] });
        nodes["worker-8"] = "192.168.50.29";
      },
      ({ controlPlane: { nodes } }) => {
        nodes["master-0"] = { ip: "192.168.50.11", memoryMiB: 24_576, firmware: "uefi" };
        nodes["master-2"] = { ip: "192.168.50.13", vmId: 555 };
      },
      (site) => (site.network.ingressVip = "192.168.50.7"),
      (site) => (site.bootHost.ip = "192.168.50.4"),
      (site) => Object.assign(site, { release: "4.20.0-okd-scos.10", allowDestroy: true }),
    ]);

    expect(report.changes.map(({ kind, subject }) => `${kind} ${subject}`)).toEqual(
      expect.arrayContaining([
        "add node worker-2",
        "remove node worker-1",
        "remove disk worker-0 scsi1",
        "replace node worker-8",
        "change vm master-0",
        "replace node master-2",
        "change vip 192.168.50.7",
        "replace host the boot host",
      ]),
    );
  });

  test("both forms agree on a control-plane node that goes, which no plan may join with another's replacement", async () => {
    const report = await agreed([
      (site) => delete site.controlPlane.nodes["master-1"],
      (site) => (site.allowDestroy = true),
    ]);
    expect(report.changes.map(({ kind, subject }) => `${kind} ${subject}`)).toContain("remove node master-1");
  });

  test("both forms agree on a raised generation, a cut-off, loosened safeguards and a new warning", async () => {
    const report = await agreed([
      nextGeneration,
      (site) => Object.assign(site, { dhcp: "external" }),
      (site) => Object.assign(site.proxmox, { vlan: 20, insecure: true }),
      (site) => Object.assign(site.opnsense, { adopt: true }),
      (site) => (site.workers.nodes["worker-1"] = { ip: "192.168.50.22", memoryMiB: 4096 }),
    ]);
    expect(lines(report)).toEqual(
      expect.arrayContaining([
        "disruptive: changes the safeguards: proxmox.insecure false → true",
        "destructive: changes the VM of master-0: VLAN none → 20",
        expect.stringMatching(/^destructive: replaces worker-0 .*: generation 1 → 2/),
        expect.stringMatching(/^destructive: removes DHCP/),
      ]),
    );
    expect(report.notes).toEqual([expect.stringMatching(/^validate warns: workers.nodes.worker-1.memoryMiB/)]);
  });

  test("both forms agree on a reinstall", async () => {
    const reinstall: Edit = (site) => Object.assign(site, { installAttempt: 2, allowDestroy: true });
    const report = await agreed([reinstall, nextGeneration]);
    expect(lines(report)[0]).toMatch(/^destructive: reinstalls the cluster prod02\S+: installAttempt 1 → 2$/);
  });

  test("drift and foreign resources stand apart from the intended change, and no secret shows", async () => {
    const { opnsense, proxmox } = rig.lab;
    const record = opnsense.rows("unbound.host").find(({ hostname }) => hostname === "worker-0")!;
    await opnsense.call("POST", `unbound/settings/del_host_override/${record.uuid}`);
    const vmOf = (name: string) => [...proxmox.vms.values()].find((vm) => vm.name.startsWith(name))!;
    vmOf("master-2").config.cores = "6";
    proxmox.vms.delete(vmOf("worker-1").id);
    rig.site = edited(BASE, addWorker);
    rig.build = (app) => {
      const stack = new OkdSiteStack(app, rig.stack, rig.site as Draft);
      const token = new TerraformVariable(stack, "token", { default: "marked-secret", sensitive: true });
      const foreign = new TerraformResource(stack, "seed", { terraformResourceType: "terraform_data" });
      new ClusterHook(stack, "hook", { cluster: stack.site, command: `oc apply -k . --token ${token.stringValue}` });
      new ClusterHook(stack, "plain", { cluster: stack.site, command: "oc apply -k ." });
      foreign.addOverride("input", { token: token.stringValue, password: "unmarked-secret" });
    };

    const { report, json } = await planned(rig);

    expect(lines(report)).toEqual([
      "low: adds worker-2 at 192.168.50.23: VM, DNS, lease, ingress pools, boot files",
      "disruptive: runs the new hook terraform_data.hook",
      "disruptive: runs the new hook terraform_data.plain",
      "low: adds terraform_data.seed",
      "disruptive drift: undoes a change to the VM of master-2: cores 6 → 4",
      "disruptive drift: replaces worker-1 at 192.168.50.22, with an empty machine",
      expect.stringMatching(/^low drift: repairs worker-0: .* is missing$/),
    ]);
    const commands = report.changes.filter(({ summary }) => summary.includes("hook")).flatMap(({ details }) => details);
    expect(commands).toEqual(["command: (sensitive)", "command: oc apply -k ."]);
    const { kubeconfig, kubeadmin_password } = rig.attributes("okdsite_installation");
    const key = rig.attributes("okdsite_ssh_key").private_key.split("\n")[3];
    for (const secret of ["marked-secret", "unmarked-secret", kubeadmin_password, kubeconfig.slice(-60, -20), key]) {
      expect(json).toContain(secret);
      expect(JSON.stringify(report)).not.toContain(secret);
    }

    const saved = await rig.cli("review", join(rig.stackDir, "plan"), "--format", "json");
    expect(JSON.parse(succeeded(saved).stdout)).toEqual(report);
  });
});

test("OpenTofu's saved plan, its JSON and the site file give one report of an install", async () => {
  const rig = await Rig.start("single-node", { engine: await findEngine("tofu") });
  try {
    const { json } = await planned(rig);
    const [saved, shown] = [join(rig.stackDir, "plan"), join(rig.lab.dir, "plan.json")];
    writeFileSync(shown, json);
    const reports = [];
    for (const args of [[saved], [shown], ["--base", "/dev/null", "--head", rig.siteFile()]])
      reports.push(succeeded(await rig.cli("review", ...args)).stdout);

    expect(reports[0]).toContain("### Risk: low — installs the cluster solo.example.com");
    expect(reports).toEqual([reports[0], reports[0], reports[0]]);
  } finally {
    await rig.stop();
  }
});
