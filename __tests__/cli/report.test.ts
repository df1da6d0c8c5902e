import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { requireReportPath } from "../../cli/report/file";
import { hideSecrets } from "../../model/hide-secrets";
import { findLeaks } from "../support/leaks";
import { okdSite } from "../support/rig";
import { sample } from "../support/sites";
import { useFolder } from "./folder";

const folder = useFolder();
const base64 = (text: string) => Buffer.from(text).toString("base64");
const MARKER = "m4rker";

test.each([
  `{"auths":{"r.example.com":{"auth":"${base64(`a:${MARKER}`)}"}}}`,
  `client-key-data: ${base64(MARKER)}`,
  `{"ignition":{"version":"3.2.0"},"passwd":"x ${MARKER}"}`,
  `source data:,${MARKER}%20text`,
  `password: "two ${MARKER} words"`,
  `podman login --password ${MARKER}`,
  `oc login sha256~${MARKER}`,
  `cookie eyJhbGciOiJSUzI1NiJ9.${MARKER}.c2ln`,
  `PVEAPIToken=root@pam!a=${MARKER}`,
  `jo:$2y$05$${MARKER}`,
  `HTTPS_PROXY=http://jo:${MARKER}@proxy:3128`,
  `-----BEGIN RSA PRIVATE KEY-----\n${MARKER}\n`,
  `got\\n${base64(base64(`robot-account:${MARKER}`))}`,
])("%s is hidden by its form", (text) => {
  expect(hideSecrets(text)).toContain("(hidden)");
  expect(findLeaks(hideSecrets(text), { MARKER })).toEqual([]);
});

test("a known secret is hidden however it is written, and names, paths and digests stay", () => {
  const secret = 'p@ss  "w';
  const spellings = [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), base64(`a:${secret}`)];
  expect(hideSecrets(`${spellings.join(" ")} p@ss...`, [secret])).toBe(`${"(hidden) ".repeat(4)}(hidden)...`);
  const plain = `pull r.example.com/okd/scos-content@sha256:${"0f3a9c71".repeat(8)} to /var/lib/containers/storage/overlay on master-0: NetworkPluginNotReady EtcdMembersAvailable MachineConfigControllerPausedPoolKubeletCA`;
  expect(hideSecrets(plain)).toBe(plain);
});

test("a report replaces no file but an earlier report, and takes no name that a command would read", () => {
  for (const name of ["notes.md", "site", "terraform.a.tfstate"]) folder.write(name, name === "site" ? "name: a" : "");
  symlinkSync(folder.path("site"), folder.path("link.md"));
  for (const name of [
    "notes.md",
    "site",
    "link.md",
    "terraform.a.tfstate",
    "terraform.b.tfstate",
    "site.yaml",
    "a/b.md",
    ".",
  ])
    expect(() => requireReportPath(folder.path(name))).toThrow(/Nothing was written/);
});

test("a report is written before a deploy with nothing in reach, and again when the state cannot be opened", async () => {
  folder.write("site.yaml", sample("single-node"));
  // Every connection ends at this server, which hangs up.
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { env } = folder.options({
    OKD_SITE_CONNECT_TO: `*=127.0.0.1:${(server.address() as AddressInfo).port}`,
    PROXMOX_VE_API_TOKEN: "a@pve!b=0000-1111",
    TERRAFORM_BINARY_NAME: "absent-engine",
  });
  const run = (...more: string[]) => okdSite(["status", "--report", "report.md", ...more], env, folder.path());
  expect(await run()).toMatchObject({
    status: 1,
    text: expect.stringMatching(/Wrote report.md.*names, IP and MAC addresses/),
  });
  expect(folder.read("report.md")).toMatch(
    /Engine +unknown.*\nProxmox VE +unknown: Cannot reach[^]*not deployed[^]*proxmox-unreachable[^]*No journal was read[^]*sshKey: \(hidden\)/,
  );

  const attributes = { identity: { domain: "solo.example.com" }, kubeconfig: "okd-site-sealed:damaged" };
  folder.write(
    "terraform.solo.tfstate",
    JSON.stringify({ resources: [{ type: "okdsite_installation", instances: [{ attributes }] }] }),
  );
  expect((await run()).status).toBe(1);
  expect(folder.read("report.md")).toMatch(/## Status failed[^]*sealed secret is damaged[^]*name: solo/);
  expect((await run("--watch")).status).toBe(2);
  server.close();
});
