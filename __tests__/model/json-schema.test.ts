import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { packageRoot } from "../../model/package";
import { checkSite } from "../../model/site/check";
import { keyTable, siteJsonSchema } from "../../model/site/json-schema";
import { renderSiteProps } from "../../scripts/site-props";
import { SAMPLES, sample } from "../support/sites";
import { KEY, PROXY, siteWith } from "./support";

const read = (file: string) => readFileSync(join(packageRoot, file), "utf8");
const shipped = JSON.parse(read("site.schema.json"));
const accepts = new Ajv().compile(shipped);

test("site.schema.json, the props and the table of keys are current; `npm run schema` writes them", () => {
  expect(shipped).toEqual(siteJsonSchema());
  expect(read("model/site/props.ts")).toBe(renderSiteProps());
  const unpadded = (table: string) => table.replace(/ +/g, " ").replace(/-{3,}/g, "---").replaceAll("\\", "");
  expect(unpadded(read("docs/site-file.md"))).toContain(unpadded(keyTable()));
});

test("the package ships and exports it", () => {
  const { files, exports } = JSON.parse(read("package.json"));
  expect(files).toContain("site.schema.json");
  expect(exports["./site.schema.json"]).toBe("./site.schema.json");
});

test.each(SAMPLES)("an editor accepts %s", (name) => {
  expect(accepts(sample(name))).toBe(true);
});

test.each([
  [{ "workers.cores": "8", "proxmox.insecure": "Yes", dhcp: "Kea" }, true],
  [{ sshKey: [KEY], proxy: { ...PROXY, noProxy: "a.example.com,b.example.com" } }, true],
  [{ workers: null, "x-anchors": { a: 1 }, $schema: "site.schema.json" }, true],
  [{ bootstrap: "192.168.50.14", "bootHost.ip": " 192.168.50.5 " }, true],
  [{ "proxmox.brige": "vmbr0" }, false],
  [{ "network.apiVip": undefined }, false],
  [{ bootstrap: "bootstrap.example.com" }, false],
  [{ "proxmox.vlan": 5000 }, false],
  [{ dhcp: "isc" }, false],
])("an editor and validate agree on %j", (edits, isValid) => {
  expect([accepts(siteWith(edits)), checkSite(siteWith(edits)).topology !== undefined]).toEqual([isValid, isValid]);
});
