import { generateKeyPair, putFiles, withSsh } from "../../../net/ssh";
import { BOOT_HOST_ROOT, setUpSteps, type SetUpOptions } from "../../../systems/boot-host";
import { readAccessLog, setUp } from "../../../systems/boot-host/live/set-up";
import { cloudImage, existingServer } from "../../net/ssh/hosts";

const BOOTSTRAP = "10.0.0.10";
const WORKER = "10.0.0.21";
const plain: SetUpOptions = { bootstrapIp: BOOTSTRAP, tftp: false };
const PROXY = "http://me:hunter2@proxy.example.com:3128";
const CA = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

async function bootHost(options = plain) {
  const { host, target } = await cloudImage();
  const files = ["bootstrap.ign", "hosts/a.ipxe", ".hidden"].map((path) => ({ path, content: Buffer.from(path) }));
  await withSsh(target, async (session) => {
    await setUp(session, options);
    await putFiles(session, BOOT_HOST_ROOT, files);
  });
  return { host, target, status: (from: string, path: string) => host.http(from, 80, "GET", path)?.status };
}

test("bootstrap.ign is for the bootstrap address alone, however it is spelt", async () => {
  const { status } = await bootHost();
  for (const path of ["/", "//", "/./", "/hosts/../", "/%2f"].map((start) => `${start}bootstrap%2Eign?a`)) {
    expect([path, status(BOOTSTRAP, path), status(WORKER, path)]).toEqual([path, 200, 403]);
  }
});

test("files are served and logged; folders and dot-files are not served", async () => {
  const { target, status } = await bootHost();
  const answers = { "/hosts/a.ipxe": 200, "/": 403, "/hosts/": 403, "/.hidden": 403, "/none": 404, "/../etc": 400 };
  for (const [path, expected] of Object.entries(answers)) expect(status(WORKER, path)).toBe(expected);
  expect(await withSsh(target, readAccessLog)).toEqual(
    Object.entries(answers).map(([path, code]) => ({
      ip: WORKER,
      method: "GET",
      path,
      status: code,
      at: expect.closeTo(Date.now(), -6),
    })),
  );
});

test("setting up again keeps the files and follows the options", async () => {
  const { host, target, status } = await bootHost({ ...plain, ntpServers: ["ntp.example.com", "10.0.0.1"] });
  const timeServers = () => host.files.read("/etc/systemd/timesyncd.conf.d/okd-site.conf")?.toString();
  expect(timeServers()).toBe("[Time]\nNTP=ntp.example.com 10.0.0.1\n");
  expect(host.tftp("ipxe.efi")).toBeUndefined();
  await withSsh(target, (session) => setUp(session, { bootstrapIp: WORKER, tftp: true }));
  expect([status(BOOTSTRAP, "/bootstrap.ign"), status(WORKER, "/bootstrap.ign")]).toEqual([403, 200]);
  expect(timeServers()).toBeUndefined();
  for (const name of ["ipxe.efi", "undionly.kpxe"]) expect(host.tftp(name)?.toString()).toContain(`iPXE ${name}`);
});

test("packages come through the proxy with the trust bundle, and its password stays private", async () => {
  const { host, target } = await cloudImage({
    fetchPackages: (proxy, trusted) => proxy === PROXY && trusted[0] === CA,
  });
  const attempt = (options: Partial<SetUpOptions>) =>
    withSsh(target, (session) => setUp(session, { ...plain, ...options })).catch((error: Error) => error.message);
  const operator = generateKeyPair();
  expect(await attempt({ sshKeys: [operator.publicKey] })).toMatch(
    /could not fetch the package lists.*100\.\n {2}Could not connect\n {2}E: Failed to fetch[^]*proxy/,
  );
  // The operator can already log in to look for the cause.
  expect(await withSsh({ ...target, privateKey: operator.privateKey }, readAccessLog)).toEqual([]);
  expect(await attempt({ proxy: { httpProxy: PROXY } })).toContain("through http://***@proxy.example.com");
  expect(host.http(WORKER, 80, "GET", "/")).toBeUndefined();
  expect(await attempt({ proxy: { httpProxy: PROXY }, trustBundle: CA })).toBeUndefined();
  expect(host.commandLog.join()).not.toContain("hunter2");
  expect(host.files.stat("/etc/apt/apt.conf.d/90okd-site-proxy")).toEqual({ owner: "root", mode: 0o600 });
});

test("a new instance id changes the host key, unless the host was set up", async () => {
  const hosts = [(await cloudImage()).host, (await bootHost()).host];
  const before = hosts.map(({ hostKeyFingerprint }) => hostKeyFingerprint);
  for (const host of hosts) host.boot("after-a-migration");
  expect(hosts.map(({ hostKeyFingerprint }, at) => hostKeyFingerprint === before[at])).toEqual([false, true]);
});

test("a server that was not set up has an empty log", async () => {
  expect(await withSsh((await existingServer()).target, readAccessLog)).toEqual([]);
});

test("text from the site cannot add settings", () => {
  expect(() => setUpSteps({ ...plain, bootstrapIp: "all" })).toThrow("is not an IP address");
  expect(() => setUpSteps({ ...plain, ntpServers: ["a\nb=c"] })).toThrow("is not a host name");
  const steps = setUpSteps({ ...plain, proxy: { httpsProxy: 'http://a:b";\nc@proxy' } });
  expect(steps.map(({ stdin }) => stdin).join()).toContain('Acquire::https::Proxy "http://a:b%22;%0Ac@proxy";');
});
