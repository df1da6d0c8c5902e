import { Fn, TerraformStack, TerraformVariable, Testing } from "cdktf";
import { ClusterHook, DnsZone, IgnitionHost, InvalidSite, OkdSite, SiteError, VirtualIp } from "../../index";
import { merge } from "../../model/json";
import { type Draft, sample } from "../support/sites";
import { VM, addressesIn, synthesized } from "../support/synth";

const newStack = () => new TerraformStack(Testing.app(), "stack");
const names = (nodes: readonly { name: string }[]) => nodes.map(({ name }) => name).join(" ");

describe("a site's accessors", () => {
  test("give its nodes, also those that are added later", () => {
    const site = new OkdSite(newStack(), "site", sample());
    const added = site.addWorker("gpu-0", "192.168.50.30");

    expect(names(site.controlPlane)).toBe("master-0 master-1 master-2");
    expect(names(site.workers)).toBe("worker-0 worker-1 gpu-0");
    expect(names(site.nodes)).toBe(`${names(site.controlPlane)} ${names(site.workers)}`);
    expect(site.getNode("GPU-0").fqn).toBe(added.fqn);
    expect([site.bootstrap.role, site.bootstrap.ip]).toEqual(["bootstrap", "192.168.50.14"]);
    expect(() => site.getNode("woker-1")).toThrow(
      "stack/site: the site has no node named woker-1.\nDid you mean worker-1?",
    );
  });

  test("give its names and parts, on which other constructs can build", () => {
    const { resource, provider } = synthesized((stack) => {
      const site = new OkdSite(stack, "site", sample());
      expect([site.domain, site.apiVip, site.ingressVip]).toEqual([
        "prod02.okd.core.eu-north.local",
        "192.168.50.10",
        "192.168.50.6",
      ]);
      expect(site.virtualIps.map(({ ip }) => ip)).toEqual([site.apiVip, site.ingressVip]);
      expect([
        site.dnsZone === site.dns,
        site.dhcpServer === site.dhcp,
        site.loadBalancer === site.haproxy,
      ]).not.toContain(false);
      expect(site.ignitionHost.vm?.vmId).toBeGreaterThan(100);
      new VirtualIp(stack, "extra", { opnsense: site.opnsense, interface: "lan", ip: "192.168.50.60" });
    });
    expect(Object.keys(provider.okdsite[0].opnsense)).toEqual([resource.okdsite_virtual_ip.extra.opnsense]);
  });

  test("leave out what the site does not have", () => {
    const site = new OkdSite(newStack(), "site", sample("external-services"));
    const { opnsense, dns, dhcp, dhcpServer, haproxy, firewallRules, ignitionHost } = site;
    expect(
      [opnsense, dns, dhcp, dhcpServer, haproxy, firewallRules, ignitionHost.vm, ...site.virtualIps]
        .filter(Boolean)
        .map(String),
    ).toEqual([]);
  });
});

test.each<[string, (stack: TerraformStack) => unknown]>([
  ["a site", (stack) => new OkdSite(stack, "x", { ...sample(), name: "no name" })],
  ["a part", (stack) => new DnsZone(stack, "x", { domain: "no name" })],
  ["a lookup", (stack) => new OkdSite(stack, "x", sample("single-node")).getNode("nobody")],
  ["a plain kubeconfig", (stack) => OkdSite.fromKubeconfig(stack, "x", "hush")],
])("%s fails with a SiteError that has the construct's path and a remedy", (kind, build) => {
  const thrown = () => build(newStack());
  expect(thrown).toThrow(kind === "a site" ? InvalidSite : SiteError);
  expect(thrown).toThrow(expect.objectContaining({ constructPath: "stack/x", remedy: expect.stringMatching(/\w/) }));
  expect(thrown).not.toThrow("hush");
  expect(InvalidSite.prototype).toBeInstanceOf(SiteError);
});

describe("what exists already", () => {
  test("a cluster takes a hook, and its kubeconfig stays a reference", () => {
    const stack = synthesized((scope) => {
      const cluster = OkdSite.fromKubeconfig(scope, "prod", Fn.file("/home/me/kubeconfig"));
      new ClusterHook(scope, "hook", { cluster, command: "oc get nodes" });
    });
    const { depends_on, provisioner } = stack.resource.terraform_data.hook;
    expect(depends_on).toEqual(["terraform_data.prod"]);
    expect(provisioner[0]["local-exec"].environment.OKD_SITE_KUBECONFIG).toBe(
      '${nonsensitive(sensitive(provider::okdsite::unseal(sensitive(file("/home/me/kubeconfig")))))}',
    );
  });

  test("a web server gets files and no VM", () => {
    const stack = synthesized((scope) => {
      const host = IgnitionHost.fromExistingServer(scope, "web", {
        url: "http://10.0.0.5/okd/",
        ssh: "me@10.0.0.5",
        root: "/srv",
      });
      expect(host.addFile("motd", { content: "hello" })).toBe("http://10.0.0.5/okd/motd");
    });
    expect(addressesIn(stack)).toEqual(["okdsite_boot_files.web", "okdsite_boot_host.web"]);
  });
});

describe("tokens in a site", () => {
  const variable = (stack: TerraformStack, name: string) => new TerraformVariable(stack, name, {});

  test("reach the resources, and the description that the live checks get", () => {
    const { resource, provider } = synthesized((stack) => {
      const [text, number] = [variable(stack, "text").stringValue, variable(stack, "number").numberValue];
      const site = new OkdSite(
        stack,
        "site",
        merge(sample(), {
          release: text,
          manifestsDir: text,
          proxmox: { cpuType: text },
          proxy: { httpProxy: text, httpsProxy: text },
          timeouts: { drainMinutes: number },
          bootHost: { imageUrl: text, proxmoxNode: text },
          workers: {
            memoryMiB: number,
            nodes: { "Worker-2": { ip: "192.168.50.23", vmId: number, dataDisksGiB: [10, number] } },
          },
        }) as Draft,
      );
      site.addWorker("worker-3", { ip: "192.168.50.24", cores: number, proxmoxNode: text });
    });

    const [text, number] = ["${var.text}", "${var.number}"];
    expect(resource.okdsite_installation.site_cluster).toMatchObject({
      release: text,
      manifests_dir: text,
      egress: { http_proxy: text },
    });
    expect(resource.proxmox_download_file["site_boot-host"]).toMatchObject({ url: text, node_name: text });
    expect(resource[VM]["site_node_worker-2"]).toMatchObject({
      vm_id: number,
      cpu: [{ type: text }],
      memory: [{ dedicated: number }],
      disk: [{ size: 120 }, { size: 10 }, { size: number }],
    });
    expect(resource[VM]["site_node_worker-3"]).toMatchObject({ node_name: text, cpu: [{ cores: number }] });
    const { minutes, site } = provider.okdsite[0].clusters.site_cluster;
    expect(minutes.drain).toBe(number);
    expect(JSON.parse(site.replaceAll(number, "7")).workers).toMatchObject({
      memoryMiB: 7,
      nodes: { "worker-3": { cores: 7 } },
    });
  });

  test("are refused, each by its key, where a name is derived or a consent is given", () => {
    const stack = newStack();
    const [text, number] = [variable(stack, "text").stringValue, variable(stack, "number").numberValue];
    const props = {
      ...sample(),
      name: text,
      installAttempt: number,
      allowDestroy: text,
      bootstrap: { ip: text, generation: number },
    };
    const paths = ["name", "bootstrap.ip", "bootstrap.generation", "installAttempt", "allowDestroy"];
    expect(() => new OkdSite(stack, "site", props)).toThrow(
      expect.objectContaining({ findings: paths.map((path) => expect.objectContaining({ rule: "token", path })) }),
    );
  });
});
