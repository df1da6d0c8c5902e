import { App } from "cdktf";
import { parse, stringify } from "yaml";
import { createAuthority, validFor } from "../../lab/pki";
import { renderRecoveryConfig } from "../../operations/recovery/config";
import { proveCluster } from "../../operations/recovery/proof";
import { type StackConfig, listClusters } from "../../operations/recovery/stack";
import { RECOVERABLE_TYPES } from "../../provider/recovery";
import { OkdSiteStack } from "../../stacks/okd-site-stack";
import { extractAdminKubeconfig } from "../../systems/okd/given-kubeconfig";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { useInstalledSite } from "../support/installed";
import { type Draft, sample } from "../support/sites";
import { DAY } from "../support/world";

const site = useInstalledSite();
// A deploy names each VM after its node's full name.
beforeAll(() => {
  for (const { vm, fqdn } of site.topology.nodes) site.lab.proxmox.vms.get(vm!.id)!.config.name = fqdn;
  site.lab.proxmox.samples.take();
});
const base64 = (text: string) => Buffer.from(text).toString("base64");

function declare(edit: (draft: Draft) => void = () => undefined): StackConfig {
  const draft = sample("opnsense-3x2");
  edit(draft);
  const stack = new OkdSiteStack(new App({ stackTraces: false }), "okd-site", draft);
  stack.prepareStack();
  return stack.toTerraform();
}

const prove = (stack = declare(), client = site.kubernetes) =>
  proveCluster(listClusters(stack)[0], client, () => site.proxmox);

function extract(edit: (config: Draft) => void, now = new Date(), linked = "") {
  const config = parse(site.kubeconfig);
  edit(config);
  const file = { name: "given", text: stringify(config), readLinked: () => linked };
  return extractAdminKubeconfig(file, site.topology.domain, now).text;
}

describe("the given kubeconfig", () => {
  test("is the same after `oc login`, with the internal name, or with its key in a file", () => {
    const plain = extract(() => undefined);
    const key = Buffer.from(parse(plain).users[0].user["client-key-data"], "base64").toString();
    const used = (config: Draft) => {
      const [{ name, cluster }] = config.clusters;
      cluster.server = cluster.server.replace("api.", "api-int.");
      config.users[0].user = { ...config.users[0].user, "client-key-data": undefined, "client-key": "admin.key" };
      config.users.unshift({ name: "jo", user: { token: "sha256~x" } });
      config.contexts.unshift({ name: "jo", context: { cluster: name, user: "jo" } });
      config["current-context"] = "jo";
    };
    expect(extract(used, new Date(), key)).toBe(plain);
  });

  test.each<[string, (config: Draft) => unknown, RegExp]>([
    ["another name", (c) => (c.clusters[0].cluster.server = "https://api.dev.example.org:6443"), /is for api.dev/],
    ["only a token", (c) => (c.users[0].user = { token: "sha256~x" }), /no client certificate/],
    ["no authority", (c) => delete c.clusters[0].cluster["certificate-authority-data"], /no certificate authority/],
    ["a damaged key", (c) => (c.users[0].user["client-key-data"] = base64("x")), /damaged/],
    ["no context", (c) => delete c.contexts, /not a kubeconfig/],
  ])("is refused with %s", (_, edit, message) => expect(() => extract(edit)).toThrow(message));

  test("is refused once its certificate has ended", () =>
    expect(() => extract(() => undefined, new Date(Date.now() + 4000 * DAY))).toThrow(/expired at/));

  test("is refused if it belongs to another cluster of the same name", async () => {
    const other = await createAuthority("other", validFor(DAY, new Date()));
    const text = extract((c) => (c.clusters[0].cluster["certificate-authority-data"] = base64(other.cert)));
    await expect(prove(declare(), new KubernetesClient(text, site.topology.apiVip))).rejects.toThrow(/other-cluster/);
  });
});

describe("the proof", () => {
  const worker = () => site.lab.proxmox.vms.get(site.topology.workers[0].vm!.id)!.config;

  test.each([
    ["name", "mail", /belongs to mail/],
    ["net0", "virtio=02:00:00:00:00:01,bridge=vmbr0", /without the MAC/],
    ["smbios1", "uuid=00000000-0000-4000-8000-000000000000", /does not run on the VM/],
  ])("refuses a VM with the right id and another %s", async (option, value, message) => {
    const own = worker()[option];
    worker()[option] = value;
    await expect(prove().finally(() => (worker()[option] = own))).rejects.toThrow(message);
  });

  test.each<[string, (draft: Draft) => unknown, RegExp]>([
    ["another address", (d) => (d.workers.nodes["worker-0"] = "192.168.50.29"), /the site has it at 192.168.50.29/],
    ["another VM id", (d) => (d.workers.nodes["worker-0"] = { ip: "192.168.50.21", vmId: 900 }), /gives it the id 900/],
    ["fewer masters", (d) => (d.controlPlane.nodes = { "master-0": "192.168.50.11" }), /control-plane node master-1/],
  ])("refuses a file with %s", (_, edit, message) => expect(prove(declare(edit))).rejects.toThrow(message));

  test("refuses a file that leaves out a VM which a deploy made", async () => {
    worker().description = `OKD worker node of ${site.topology.domain}, managed by cdktf-okd-site`;
    await expect(prove(declare((d) => delete d.workers.nodes["worker-0"]))).rejects.toThrow(/does not declare that/);
  });
});

test("the recovery holds what exists, and nothing that would run or be created", async () => {
  const stack = declare((d) => (d.workers.nodes["worker-2"] = "192.168.50.23"));
  stack.resource!.terraform_data = { hook: { provisioner: [{ "local-exec": { command: "false" } }] } };
  const found = await prove(stack);
  const nodes = found.nodes.map((node) => (node.key.endsWith("master-1") ? { ...node, found: undefined } : node));
  const hosts = [
    { key: "site_boot-host", vm: { ...nodes[0].vm!, address: "proxmox_virtual_environment_vm.site_boot-host" } },
  ];
  const render = () => renderRecoveryConfig(stack, { clusters: [{ ...found, nodes }], hosts }, RECOVERABLE_TYPES);

  const { config, foreign } = render();

  const names = (type: string) => Object.keys(config.resource![type]).map((key) => key.replace("site_node_", ""));
  expect(names("okdsite_node").sort()).toEqual([
    "bootstrap",
    "master-0",
    "master-1",
    "master-2",
    "worker-0",
    "worker-1",
  ]);
  expect(names("proxmox_virtual_environment_vm")).toEqual([
    "bootstrap",
    "master-0",
    "master-2",
    "worker-0",
    "worker-1",
  ]);
  expect(config.import).toHaveLength(5);
  expect(JSON.stringify(config.resource!.okdsite_cluster)).not.toContain("worker-2");
  expect(JSON.stringify(config)).not.toContain("provisioner");
  expect(foreign).toEqual(["terraform_data.hook"]);

  stack.resource!.okdsite_dns_zone.site_dns.domain = "${terraform_data.hook.output}";
  expect(render).toThrow(/site_dns takes a value from terraform_data.hook/);
});
