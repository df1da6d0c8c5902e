import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DataResource, TerraformOutput, TerraformStack, TerraformVariable } from "cdktf";
import { ClusterHook, DnsZone, OkdSite, OkdSiteStack } from "../../index";
import { resolveSite } from "../../model/site/check";
import { Rig, succeeded } from "../support/rig";
import { neighbourOf, sample } from "../support/sites";
import { installerRuns, readyNodes } from "../support/world";

/** What Terraform, a shell or cdktf might take for code. */
const HOSTILE = ["${path.cwd}", "$${x}", "$$${x}", "%{ if true }a%{ endif }", "%%{", '"quoted" \\n', "${", "$"];

describe("other stacks build on a site", () => {
  let rig: Rig;
  let kubeconfig: string;
  const seen = () => join(rig.lab.dir, "seen");

  beforeAll(async () => {
    rig = await Rig.start("single-node");
    rig.build = (app) => {
      const stack = new OkdSiteStack(app, "okd-site", rig.site);
      const command = `cp "$KUBECONFIG" ${seen()}; echo "$KUBECONFIG" > ${seen()}.path; printf "hook says %s" "$WORD"`;
      new ClusterHook(stack, "hook", { cluster: stack.site, command, environment: { WORD: HOSTILE.join("|") } });

      const apps = new TerraformStack(app, "apps");
      new DataResource(apps, "after", { dependsOn: [stack.site.ready] });
      new ClusterHook(apps, "hook", { cluster: stack.site, command: 'grep "server:" "$KUBECONFIG"' });
      new DataResource(apps, "holder", { input: { a: stack.site.kubeconfig, b: stack.site.kubeadminPassword } });
    };
  });
  afterAll(() => rig.stop());

  test("a hook runs once the cluster is ready, with its output shown and its kubeconfig removed", async () => {
    const { text } = await rig.apply();

    kubeconfig = rig.attributes("okdsite_cluster").admin_kubeconfig;
    expect(text).toContain(`hook says ${HOSTILE.join("|")}`);
    expect(text.lastIndexOf("hook says")).toBeGreaterThan(
      text.indexOf("okdsite_cluster.site_cluster: Creation complete"),
    );
    expect(readFileSync(seen(), "utf8")).toBe(kubeconfig);
    expect(() => statSync(readFileSync(`${seen()}.path`, "utf8").trim())).toThrow("ENOENT");
  });

  test("a second stack is ordered after the site, gets its secrets, and shows none of them", async () => {
    const password = rig.attributes("okdsite_installation").kubeadmin_password;
    rig.stack = "apps";

    const { text } = await rig.apply();

    const manifest = JSON.parse(readFileSync(join(rig.stackDir, "../../manifest.json"), "utf8"));
    expect(manifest.stacks.apps.dependencies).toEqual(["okd-site"]);
    expect(text).toContain(`server: https://api.${rig.topology.domain}:6443`);
    expect(JSON.stringify(rig.state())).toContain(password);
    for (const secret of [password, /client-key-data: (.{60})/.exec(kubeconfig)![1]])
      expect(rig.log).not.toContain(secret);
    rig.stack = "okd-site";
  });

  test("okd-site kubeconfig writes it for the owner alone, also over a readable file", async () => {
    const out = join(rig.lab.dir, "kubeconfig");
    writeFileSync(out, kubeconfig, { mode: 0o644 });

    const { text } = succeeded(await rig.cli("kubeconfig", "--out", out));

    expect(readFileSync(out, "utf8")).toBe(kubeconfig);
    expect(statSync(out).mode & 0o777).toBe(0o600);
    expect(text).not.toContain("client-key-data");
  });

  test("okd-site kubeconfig leaves a file that holds another cluster", async () => {
    const out = join(rig.lab.dir, "config");
    const theirs = "clusters:\n  - cluster: { server: 'https://api.work.example.com:6443' }\n";
    writeFileSync(out, theirs);

    expect(await rig.cli("kubeconfig", "--out", out)).toMatchObject({
      status: 1,
      text: expect.stringContaining("holds another cluster"),
    });
    expect(readFileSync(out, "utf8")).toBe(theirs);
  });

  test("a fresh checkout with nothing but the state adds a worker, and the hook does not run again", async () => {
    for (const folder of [rig.lab.workspace!.outDir, rig.env.XDG_CACHE_HOME!, rig.env.TMPDIR!]) {
      rmSync(folder, { recursive: true });
      mkdirSync(folder);
    }
    rig.site.workers = { nodes: { "worker-0": rig.topology.masters[0].ip.replace(/\d+$/, "77") } };
    await rig.synth();
    succeeded(await rig.terraform("init", "-no-color").done);

    const { text } = await rig.apply();

    expect(readyNodes(rig)).toContain("worker-0");
    expect(installerRuns(rig)).toBe(1);
    expect(text).not.toContain("hook says");
  });
});

test("tokens in a site's props reach Proxmox, OPNsense and the nodes, and text stays text", async () => {
  const site = sample("single-node");
  const key = `${site.sshKey.split(" ").slice(0, 2).join(" ")} "me" \\ $\{home}`;
  const rig = await Rig.start(site);
  try {
    rig.env.TF_VAR_key = key;
    rig.build = (app) => {
      const stack = new TerraformStack(app, rig.stack);
      const variable = (id: string, value?: string) => new TerraformVariable(stack, id, { default: value }).stringValue;
      const made = new OkdSite(stack, "site", {
        ...site,
        sshKey: variable("key"),
        proxmox: { ...site.proxmox, datastore: variable("datastore", site.proxmox.datastore) },
        opnsense: { ...site.opnsense, interface: variable("interface", site.opnsense.interface) },
      });
      HOSTILE.forEach((content, index) => made.ignitionHost.addFile(`text/${index}`, { content }));
      // Known only after apply.
      const late = new DataResource(stack, "late", { input: { ip: "192.0.2.7" } });
      const zone = new DnsZone(stack, "zone", { domain: "example.net" });
      zone.addRecord("late", { ip: late.getStringAttribute("output.ip") });
      new TerraformOutput(stack, "url", { value: made.consoleUrl });
    };

    await rig.apply();

    expect(rig.lab.cluster().installed).toBe(true);
    expect(JSON.parse(rig.attributes("okdsite_installation").install_config).sshKey).toBe(key);
    const served = (index: number) => rig.lab.bootHost()!.http(site.bootstrap.ip, 80, "GET", `/text/${index}`)?.body;
    expect(HOSTILE.map((_, index) => String(served(index)))).toEqual(HOSTILE);
    expect(rig.lab.opnsense.rows("unbound.host")).toContainEqual(
      expect.objectContaining({ hostname: "late", server: "192.0.2.7" }),
    );
  } finally {
    await rig.stop();
  }
});

test("two sites in two stacks share OPNsense and Proxmox, and one leaves without touching the other", async () => {
  const first = sample("single-node");
  const second = neighbourOf(first);
  const rig = await Rig.start(first, { sites: [resolveSite(first), resolveSite(second)] });
  try {
    rig.build = (app) => {
      new OkdSiteStack(app, "okd-site", first);
      new OkdSiteStack(app, "second", second);
    };
    await rig.apply();
    const alone = rig.snapshot();

    rig.stack = "second";
    await rig.apply();
    expect(rig.lab.cluster(resolveSite(second).domain).installed).toBe(true);
    await rig.apply("-destroy");

    expect(rig.snapshot().proxmox).toEqual(alone.proxmox);
    expect(rig.snapshot().opnsense.tables).toEqual(alone.opnsense.tables);
  } finally {
    await rig.stop();
  }
});
