import { readFileSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { resolveSite } from "../../model/site/check";
import { loadSiteFile } from "../../model/site/file";
import { deriveStaticNetwork } from "../../model/topology";
import { renderIsoScript, renderWrapper } from "../../systems/boot-host/boot-files";
import { renderFiles } from "../../systems/external/rendered-files";
import { chronyManifests } from "../../systems/okd/chrony";
import { EXISTING_HOST, type Edits, PROXY, siteWith } from "./support";

const rendered = (edits: Edits, options = {}) =>
  renderFiles(resolveSite(siteWith(edits)), { bootstrap: true, ...options });
const installConfig = (edits: Edits, options = {}) =>
  parse(rendered(edits, options)["install-config.yaml"]!, { version: "1.1" });

test("every file of a site, whole", () => {
  const folder = join(__dirname, "..", "fixtures", "rendered");
  const expected = readdirSync(join(folder, "out"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith("."))
    .map((entry) => join(entry.parentPath, entry.name))
    .map((file) => [relative(join(folder, "out"), file), readFileSync(file, "utf8")]);
  expect(renderFiles(loadSiteFile(join(folder, "site.yaml")), { bootstrap: true })).toEqual(
    Object.fromEntries(expected),
  );
});

test("without bootstrap, only its own lines and its script go", () => {
  const [before, after] = [rendered({}), rendered({}, { bootstrap: false })];
  expect(Object.keys(before).filter((name) => before[name]!.includes("nodes/bootstrap.ign"))).toEqual(
    Object.keys(before).filter((name) => !(name in after)),
  );
  for (const name of ["haproxy.cfg", "dns/forward.zone", "dns/reverse.zone", "dns/unbound.conf", "dhcp/dnsmasq.conf"])
    expect(after[name]).toBe(before[name]!.replace(/^.*(bootstrap|192\.168\.50\.14).*\n/gm, ""));
  expect(JSON.stringify(after)).not.toMatch(/bootstrap|192\.168\.50\.14/);
});

test("logins, certificates and the registry are rendered without their files, and without a Secret", () => {
  const pair = { certFile: "absent", keyFile: "absent" };
  const files = rendered({
    identityProviders: { local: { htpasswdFile: "absent" } },
    admins: ["ann"],
    certificates: { ingress: pair, api: pair },
    registry: { storage: { nfs: "nas.example.com:/registry" } },
  });
  const kinds = (name: string) => parseAllDocuments(files[`cluster/${name}.yaml`]!).map((each) => each.get("kind"));
  expect(["logins", "certificates", "registry"].map(kinds)).toEqual([
    ["OAuth", "ClusterRoleBinding"],
    ["IngressController", "APIServer"],
    ["PersistentVolume", "PersistentVolumeClaim", "Config"],
  ]);
  expect(files["cluster/registry.yaml"]).toContain("server: nas.example.com");
});

test("BIOS VMs get the boot URL without a TFTP step", () => {
  expect(rendered({})["dhcp/dnsmasq.conf"]!.match(/^dhcp-boot.*/gm)).toEqual([
    "dhcp-boot=tag:okd-prod02-example-com,tag:okd-prod02-example-com-ipxe,http://192.168.50.5/boot.ipxe",
  ]);
});

describe("without DHCP", () => {
  const edits = {
    dhcp: "none",
    bootHost: EXISTING_HOST,
    "network.cidr": "192.168.48.0/22",
    "network.dnsServers": "10.0.0.53 10.0.0.54",
    "bootstrap.mac": "02:00:00:aa:00:01",
  };

  test("the kernel gets the address, the name and the resolvers", () => {
    const files = rendered(edits);
    expect(files["boot/hosts/02-00-00-aa-00-01.ipxe"]).toBe(`#!ipxe
kernel http://192.168.50.7:8080/okd/images/kernel initrd=main \
coreos.live.rootfs_url=http://192.168.50.7:8080/okd/images/rootfs coreos.inst.install_dev=/dev/sda \
coreos.inst.ignition_url=http://192.168.50.7:8080/okd/nodes/bootstrap.ign \
ip=192.168.50.14::192.168.50.1:255.255.252.0:bootstrap.prod02.example.com:02-00-00-aa-00-01:none \
nameserver=10.0.0.53 nameserver=10.0.0.54
initrd --name main http://192.168.50.7:8080/okd/images/initramfs
boot
`);
    expect(JSON.stringify(files)).not.toMatch(/dhcp/i);
  });

  test("the ISO's script finds the port by its MAC", () => {
    const topology = resolveSite(siteWith(edits));
    const probes = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => `iseq \${net${n}/mac} 02:00:00:aa:00:01 && set port net${n} ||`);
    expect(renderIsoScript(topology.nodes[0]!, topology.bootUrl, deriveStaticNetwork(topology)!).split("\n")).toEqual([
      "#!ipxe",
      ...probes,
      "isset ${port} || goto stranger",
      "set ${port}/ip 192.168.50.14",
      "set ${port}/netmask 255.255.252.0",
      "set ${port}/gateway 192.168.50.1",
      "set dns 10.0.0.53",
      "ifopen ${port}",
      ":again",
      "chain http://192.168.50.7:8080/okd/hosts/02-00-00-aa-00-01.ipxe ||",
      "imgfree",
      "sleep 5",
      "goto again",
      ":stranger",
      "echo This ISO is for bootstrap, but no port has its MAC 02:00:00:aa:00:01.",
      "sleep 60",
      "",
    ]);
  });
});

describe("Ignition", () => {
  const [bootstrap, master] = resolveSite(siteWith()).nodes;
  const wrapper = (node = master) =>
    JSON.parse(renderWrapper(node!, "http://boot", "abc", ["ntp.example.com"], { cidr: "192.168.50.0/24" }));
  const file = (path: string, source: string) => ({ path, mode: 420, overwrite: true, contents: { source } });
  const chrony = file(
    "/etc/chrony.conf",
    `data:,${encodeURIComponent("server ntp.example.com iburst\ndriftfile /var/lib/chrony/drift\nmakestep 1.0 3\nrtcsync\n")}`,
  );

  test("a wrapper names its node and merges the role's config by hash", () => {
    expect(wrapper()).toEqual({
      ignition: {
        version: "3.2.0",
        config: { merge: [{ source: "http://boot/master.ign", verification: { hash: "sha512-abc" } }] },
      },
      storage: { files: [file("/etc/hostname", "data:,master-0.prod02.example.com%0A")] },
    });
  });

  test("time servers reach bootstrap in its wrapper, and the other roles in a MachineConfig", () => {
    expect(wrapper(bootstrap).storage.files[1]).toEqual(chrony);
    const config = (role: string) => ({
      apiVersion: "machineconfiguration.openshift.io/v1",
      kind: "MachineConfig",
      metadata: { name: `99-${role}-chrony`, labels: { "machineconfiguration.openshift.io/role": role } },
      spec: { config: { ignition: { version: "3.2.0" }, storage: { files: [chrony] } } },
    });
    expect(chronyManifests(["ntp.example.com"])).toEqual({
      "99-master-chrony.yaml": config("master"),
      "99-worker-chrony.yaml": config("worker"),
    });
    expect(chronyManifests([])).toEqual({});
  });
});

describe("install-config.yaml", () => {
  test("names that YAML 1.1 takes for something else stay text", () => {
    for (const name of ["no", "on", "007", "1e3", "null"]) expect(installConfig({ name }).metadata).toEqual({ name });
  });

  test("noProxy of * stays alone", () => {
    expect(installConfig({ proxy: { ...PROXY, noProxy: "*" } }).proxy.noProxy).toBe("*");
  });

  test("a trust bundle applies everywhere, unless installConfig says otherwise", () => {
    const policy = (edits: Edits) => installConfig(edits, { trustBundle: "PEM\n" }).additionalTrustBundlePolicy;
    expect([policy({}), policy({ "installConfig.additionalTrustBundlePolicy": "Proxyonly" })]).toEqual([
      "Always",
      "Proxyonly",
    ]);
  });

  test("installConfig merges maps, replaces lists, and removes with null", () => {
    const compute = [{ name: "worker", replicas: 0, hyperthreading: "Disabled" }];
    const config = installConfig({
      installConfig: { compute, controlPlane: { hyperthreading: "Disabled" }, sshKey: null },
    });
    expect(config.compute).toEqual(compute);
    expect(config.controlPlane).toEqual({ name: "master", replicas: 3, hyperthreading: "Disabled" });
    expect(config).not.toHaveProperty("sshKey");
  });
});
