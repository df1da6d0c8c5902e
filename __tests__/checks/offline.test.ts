/** Sites whose resolvers know no name of the Internet, and time servers that a firewall still hides. */
import { Rig } from "../support/rig";
import { sample } from "../support/sites";
import { doctor, lines } from "./look";

const mirrors = (...sources: string[]) => ({
  imageDigestSources: sources.map((source) => ({ source, mirrors: ["mirror.example.com:5000/okd"] })),
});
const COVERED = mirrors("quay.io/okd/scos-release", "quay.io/okd/scos-content");
const REGISTRY = /^error no-outside-dns: .* quay\.io, the release's registry, with SERVFAIL/;
const PACKAGES = /^error no-outside-dns: .*Debian's package host, with SERVFAIL/;

let rig: Rig;
afterEach(() => rig.stop());

async function start(name: string, changes: object, faults: string[] = []) {
  const site = { ...sample(name), ...changes };
  rig = await Rig.start(site, { engine: false, faults });
  if (site.imageDigestSources) rig.site.trustBundleFile = rig.lab.caFile;
}

test.each<[string, string, object, RegExp[]]>([
  ["no mirror", "opnsense-3x2", {}, [REGISTRY, PACKAGES]],
  ["mirrors of another release", "external-services", mirrors("quay.io/openshift/okd"), [REGISTRY]],
  ["a mirror of the release image alone", "external-services", mirrors("quay.io/okd/scos-release"), [REGISTRY]],
  ["whole mirrors and a web server", "external-services", COVERED, []],
  ["whole mirrors and a created boot host", "opnsense-3x2", COVERED, [PACKAGES]],
  [
    "a boot host with an image of the site's own",
    "opnsense-3x2",
    { ...COVERED, bootHost: { ip: "192.168.50.5", imageUrl: "http://files.example.net/debian.qcow2" } },
    [/^warning no-outside-dns: .*Debian's package host/],
  ],
  ["a proxy", "proxy-bare-metal", {}, []],
])("without outside names, and with %s", async (_, name, changes, expected) => {
  await start(name, changes, ["no-outside-dns"]);
  expect(lines(await doctor(rig))).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test("a time server on the Internet is asked at the address that the nodes' resolver gives", async () => {
  await start("opnsense-3x2", { network: { ...sample().network, ntpServers: ["pool.ntp.org"] } });
  expect((await doctor(rig)).passed).toContain("time-server-silent");
});

test("a gateway that is silent before the site's pass rule exists is not blamed, and not passed", async () => {
  await start("opnsense-3x2", { network: { ...sample().network, ntpServers: ["192.168.50.1", "192.168.50.99"] } });
  rig.lab.world.network.overrides.set("192.168.50.1:123", "blocked by the firewall");

  const found = await doctor(rig);

  expect(lines(found)).toEqual([expect.stringMatching(/^warning time-server-silent: .*192\.168\.50\.99 does not/)]);
  expect(found.unchecked).toEqual([{ rule: "time-server-silent", reason: expect.stringContaining("no pass rule") }]);
});
