import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { createAuthority, issueServer } from "../../../lab/pki";
import { loadSiteFile } from "../../../model/site/file";
import { checkNamedFiles } from "../../../project/local-files";
import { ProxmoxClient } from "../../../systems/proxmox/live/client";
import { requireBpgTrust, shareAuthorities } from "../../../systems/proxmox/live/client/bpg-trust";
import { sample } from "../../support/sites";

const dir = mkdtempSync(join(tmpdir(), "okd-trust-"));
const original = { ...process.env };
const server = createServer((_, response) => response.end(JSON.stringify({ data: { version: "9.1.1" } })));
let endpoint: string;

beforeAll(async () => {
  const authority = await createAuthority("Proxmox Virtual Environment");
  server.setSecureContext(await issueServer(["127.0.0.1"], authority));
  await once(server.listen(0, "127.0.0.1"), "listening");
  endpoint = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  writeFileSync(join(dir, "ca.pem"), authority.cert);
  writeFileSync(join(dir, "windows.pem"), `\ufeff${authority.cert.replaceAll("\n", "\r\n")}`, "utf16le");
  writeFileSync(join(dir, "other.pem"), (await createAuthority("Another")).cert);
  writeFileSync(join(dir, "empty.pem"), "");
});
beforeEach(() => void (process.env = { PROXMOX_VE_API_TOKEN: "okd@pve!site=secret" }));
afterAll(() => {
  process.env = original;
  server.closeAllConnections();
  server.close();
  rmSync(dir, { recursive: true });
});

const askVersion = (caFile?: string) =>
  new ProxmoxClient({ endpoint, caFile, impatientMs: 30_000 }, dir).get("/version");

test.each(["ca.pem", "windows.pem"])(
  "%s vouches for Proxmox, also to bpg/proxmox once it is shared",
  async (caFile) => {
    expect(await askVersion(caFile)).toEqual({ version: "9.1.1" });
    await expect(requireBpgTrust({ endpoint, caFile }, dir)).rejects.toThrow(
      `export SSL_CERT_FILE='${join(dir, caFile)}'`,
    );
    Object.assign(process.env, shareAuthorities([caFile], dir, join(dir, "shared")));
    await expect(requireBpgTrust({ endpoint, caFile }, dir)).resolves.toBeUndefined();
  },
);

test("the printed remedy satisfies the check", async () => {
  process.env.SSL_CERT_FILE = join(dir, "ca.pem");
  await expect(requireBpgTrust({ endpoint, caFile: "ca.pem" }, dir)).resolves.toBeUndefined();
});

test.each([undefined, "other.pem"])(
  "with the caFile %s, the error names the key and never insecure",
  async (caFile) => {
    await expect(askVersion(caFile)).rejects.toThrow(/^(?![^]*insecure)[^]*not trusted[^]*proxmox\.caFile/);
  },
);

test("a caFile is looked for beside the site file, and one without a certificate is a finding", () => {
  const file = join(dir, "site.yaml");
  writeFileSync(file, stringify({ ...sample(), proxmox: { ...sample().proxmox, caFile: "empty.pem" } }));
  expect(checkNamedFiles(loadSiteFile(file).site, process.cwd())).toMatchObject([
    { severity: "error", path: "proxmox.caFile", fix: expect.stringContaining("pve-root-ca.pem") },
  ]);
});
