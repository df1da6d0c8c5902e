/** Physical control-plane nodes on a network whose router forwards nothing. Kea serves it, to be heard once too. */
import { delimiter, join } from "node:path";
import { filesIn } from "../../lab/ignition";
import { BOOT_HOST_ROOT } from "../../systems/boot-host";
import { download } from "./support/clients";
import { expectInstalledAs, expectLeasesAsSimulated, expectValidIgnition } from "./support/expectations";
import { PROXY_LOGIN, PROXY_OUTSIDE } from "./support/network";
import { Wire } from "./support/wire";

let wire: Wire;

beforeAll(async () => {
  wire = await Wire.start("proxy-bare-metal", (site) => (site.dhcp = "kea"));
  const { env, site } = wire.rig;
  site.trustBundleFile = wire.rig.lab.caFile;
  // As on such a network's machines. Whatever wrongly followed these would show in the proxy's log.
  env.HTTP_PROXY = env.HTTPS_PROXY = site.proxy.httpProxy.replace("://", `://${PROXY_LOGIN}@`);
  const folders = env.PATH!.split(delimiter);
  env.PATH = folders.filter((folder) => !folder.startsWith(join(wire.rig.lab.dir, "installer"))).join(delimiter);
});
beforeEach(() => wire.requireWhole());
afterAll(() => wire?.stop());

test("the Internet cannot be reached without the proxy", async () => {
  await expect(download(wire.tools, "https://203.0.113.10", "--connect-timeout", "1")).rejects.toThrow(
    /curl: \((7|28)\)/,
  );
});

test("the site installs, though sshd answers before the account exists, and its physical nodes join", async () => {
  wire.lateUser = true;

  await wire.install();

  for (const { name } of wire.rig.topology.masters) expectInstalledAs(wire, name);
});

test("the installer, the boot images and the boot host's packages come through tinyproxy", () => {
  expect(wire.rig.lab.world.internet.requests).toEqual(
    expect.arrayContaining(
      [/openshift-install-linux/, /live-rootfs/, /nginx\.deb$/].map((url) => expect.stringMatching(url)),
    ),
  );
  expect([...wire.network.visitors]).toEqual([PROXY_OUTSIDE]);
});

test("OPNsense, Proxmox, the boot host and the cluster's API bypass it", () => {
  const asked = [...wire.network.proxy!.output.matchAll(/Request \(file descriptor \d+\): \w+ (\S+)/g)].map(
    ([, to]) => to,
  );
  expect(asked).toContain("github.com:443");
  expect(asked.filter((target) => /100\.98\.254\.|example\.com|127\.0\.0\.1/.test(target))).toEqual([]);
});

test("the proxy's password is printed nowhere, and on the boot host only root may read it", async () => {
  const password = PROXY_LOGIN.split(":")[1];
  const holders = (...user: string[]) =>
    wire.bootHost.run(...user, "sh", "-c", `grep -rls ${password} /etc /var/log ${BOOT_HOST_ROOT}/*/ || true`);
  expect(wire.rig.log).not.toContain(password);
  expect(await holders()).toBe("/etc/apt/apt.conf.d/90okd-site-proxy\n");
  expect(await holders("runuser", "-u", "okd", "--")).toBe("");
});

test("the time servers reach every role, in configs that ignition-validate accepts", async () => {
  expect((await expectValidIgnition(wire)).filter((name) => name.includes("chrony"))).toHaveLength(2);
  for (const name of ["bootstrap", "master01"])
    expect(filesIn(wire.node(name).config)["/etc/chrony.conf"]).toContain("server 100.98.254.1 iburst");
});

test("Kea answers each kind of client as the embedded lab's does", () => expectLeasesAsSimulated(wire, "master01"));
