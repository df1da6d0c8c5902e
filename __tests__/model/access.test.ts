import { X509Certificate, createPrivateKey } from "node:crypto";
import { dirname, relative } from "node:path";
import { stringify } from "yaml";
import { DAY_MS, type Identity, issue, longLived } from "../../lab/pki";
import { parseServerCertificate } from "../../model/access/certificate";
import { renderPem } from "../../model/access/pem";
import { resolveSite } from "../../model/site/check";
import { checkSiteFile, readSiteFile } from "../../model/site/file";
import { checkAllFiles, readCertificate, readClientSecret, readHtpasswd } from "../../project/access-files";
import { type Company, bcrypt, createCompany, htpasswd, useFiles } from "../support/access";
import { asPair, sample } from "../support/sites";
import { type Edits, brief, findingsWith, siteWith } from "./support";

const write = useFiles();
const { domain } = resolveSite(siteWith({}));
const SSO = { issuer: "https://sso.example.com/realms/okd", clientId: "okd", clientSecretFile: "secret" };
const checkFiles = (edits: Edits) => checkAllFiles(resolveSite(siteWith(edits)).site, ".");

const SAVED: Record<string, (text: string) => Buffer | string> = {
  "with a BOM": (text) => `\ufeff${text}`,
  "with CRLF": (text) => text.replaceAll("\n", "\r\n"),
  "with CR": (text) => text.replaceAll("\n", "\r"),
  "as UTF-16": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  indented: (text) => `\n${text.replace(/^/gm, "  ")}\n`,
  "without its last line break": (text) => text.trimEnd(),
};

const CASES: [Edits, ...string[]][] = [
  [{ identityProviders: { local: { htpasswdFile: "users" }, "My_SSO.2": SSO }, admins: "ann, bob" }],
  [{ identityProviders: { sso: { ...SSO, claims: { groups: "groups" } } }, admins: ["ann@example.com"] }],
  [{ identityProviders: { a: {} } }, "missing-key identityProviders.a.htpasswdFile"],
  [{ identityProviders: { a: { ...SSO, clientId: undefined } } }, "missing-key identityProviders.a.clientId"],
  [{ identityProviders: { a: { htpasswdFile: "a", caFile: "b" } } }, "identity-provider identityProviders.a.caFile"],
  [{ identityProviders: { "a/b": SSO } }, "identity-provider identityProviders.a/b"],
  [{ identityProviders: { a: { ...SSO, issuer: "http://sso.example.com" } } }, "url identityProviders.a.issuer"],
  [{ identityProviders: { a: { ...SSO, clientSecret: "hunter2" } } }, "unknown-key identityProviders.a.clientSecret"],
  [
    { identityProviders: { a: { htpasswdFile: `a:${bcrypt("hunter2")}` } } },
    "secret-in-site identityProviders.a.htpasswdFile",
  ],
  [{ admins: ["system:authenticated"] }, "admin admins.0"],
  [{ certificates: { api: { certFile: "a" } } }, "missing-key certificates.api.keyFile"],
  [{ registry: { storage: "EmptyDir" } }],
  [{ registry: { storage: { nfs: "nas.example.com:/registry", sizeGiB: "200" } } }],
  [{ registry: { storage: "s3" } }, "value-type registry.storage"],
  [{ registry: { storage: {} } }, "missing-key registry.storage.nfs"],
  [{ registry: { storage: { nfs: "nas/registry" } } }, "registry registry.storage.nfs"],
  [{ registry: { storage: { nfs: "nas:/a", size: 5 } } }, "unknown-key registry.storage.size"],
  [{ registry: { storage: { claim: "a", nfs: "nas:/a" } } }, "registry registry.storage.nfs"],
  [{ registry: { storage: { claim: "a", sizeGiB: 5 } } }, "ignored-key? registry.storage.sizeGiB"],
  [
    {
      registry: { storage: "emptyDir" },
      "installConfig.capabilities": { baselineCapabilitySet: "None", additionalEnabledCapabilities: ["Ingress"] },
    },
    "registry registry",
  ],
];

test.each(CASES.map(([edits, ...findings]) => [edits, findings] as const))("%j gives %j", (edits, expected) => {
  expect(brief(findingsWith(edits))).toEqual(expected);
  expect(JSON.stringify(findingsWith(edits))).not.toContain("hunter2");
});

test("the files are found next to the site file, and an absent one is a warning", () => {
  const keys = {
    identityProviders: { "a.b": { htpasswdFile: "users" } },
    certificates: { api: { certFile: "c", keyFile: "k" } },
  };
  const file = write("site.yaml", stringify(siteWith(keys)));
  const { identityProviders, certificates } = readSiteFile(file);
  const folder = relative(".", dirname(file));
  expect([identityProviders?.["a.b"].htpasswdFile, certificates?.api?.keyFile]).toEqual([
    `${folder}/users`,
    `${folder}/k`,
  ]);
  expect(brief(checkFiles(keys))).toEqual([
    "file? identityProviders.a.b.htpasswdFile",
    "file? certificates.api.certFile",
    "file? certificates.api.keyFile",
  ]);
});

test("a path that an alias repeats, and the peer's caFile, start at the site file too", () => {
  const both = { certFile: "c", keyFile: "k" };
  const site = asPair(sample());
  site.opnsense.peer = { endpoint: site.opnsense.peer.endpoint, caFile: "ca" };
  const text = stringify({ ...site, certificates: { ingress: both, api: both } });
  expect(text).toMatch(/api: \*/);
  const { certificates, opnsense } = checkSiteFile(write("site.yaml", text), undefined, "sites").topology!.site;
  expect([certificates?.api?.certFile, opnsense?.peer?.caFile]).toEqual(["sites/c", "sites/ca"]);
});

describe("an htpasswd file", () => {
  const read = (content: string | Buffer) => readHtpasswd("local", write("users", content), ".");
  const MD5 = "$apr1$abcdefgh$0123456789012345678901";

  test.each(Object.keys(SAVED))("saved %s gives the same users", (how) => {
    const { value, findings } = read(SAVED[how](`# staff\nzoë:${bcrypt("a").replace("y", "b")}\nbob:${MD5}\n`));
    expect([Object.fromEntries(value!), findings]).toEqual([{ zoë: bcrypt("a"), bob: MD5 }, []]);
  });

  test.each([
    ["hunter2", "is not USER:HASH"],
    ["bob:hunter2", "has a plain password"],
    ["bob:hunter2abcdef", "a hash that OKD cannot check"],
    ["bob:$6$hunter2$abc", "a hash that OKD cannot check"],
    [`bob:${bcrypt("hunter2").slice(0, -1)}`, "cut off"],
    [`a/hunter2:${MD5}`, "a name that OKD refuses"],
    [`zo\xeb:${MD5}`, "not UTF-8"],
  ])("with the line %s is refused, and not quoted", (line, message) => {
    const { value, findings } = read(Buffer.from(`${htpasswd("ann")}${line}\n`, "latin1"));
    expect([value, findings]).toMatchObject([undefined, [{ message: expect.stringMatching(`^Line 2 .*${message}`) }]]);
    expect(JSON.stringify(findings)).not.toContain("hunter2");
  });

  test("draws warnings for a repeated user, SHA-1, no user, and an admin that it lacks", () => {
    const { value, findings } = read(`${htpasswd("ann")}ann:{SHA}${"A".repeat(27)}=`);
    expect([value?.get("ann")?.slice(0, 5), findings.length, read("# nobody").findings.length]).toEqual([
      "{SHA}",
      2,
      1,
    ]);
    expect([read("# nobody").value?.size, read("\n").value]).toEqual([0, undefined]);
    const local = { htpasswdFile: write("users", htpasswd("ann")) };
    expect(brief(checkFiles({ identityProviders: { local }, admins: ["ann", "Ann"] }))).toEqual(["admin? admins.1"]);
  });
});

test("a client's secret is one line, however it is saved", () => {
  const read = (content: string | Buffer) => readClientSecret("sso", write("secret", content), ".");
  for (const save of Object.values(SAVED)) expect(read(save("hunter2\n")).value).toBe("hunter2");
  const findings = ["\n", "id\nhunter2", "hunter2\0"].flatMap((text) => read(text).findings);
  expect(findings.map(({ message }) => message)).toEqual([
    "is empty.",
    "has several lines.",
    "holds a character that is not printable ASCII.",
  ]);
});

describe("a certificate", () => {
  let company: Company;
  let good: Identity & { chain: string };
  const files = (cert: string | Buffer, key: string | Buffer) => ({
    certFile: write("c", cert),
    keyFile: write("k", key),
  });
  const readChain = (cert: string | Buffer, key: string | Buffer, trustBundleFile?: string) =>
    renderPem(readCertificate({ ...files(cert, key), use: "ingress", domain, trustBundleFile }, ".").value!.chain);
  const check = (cert: string | Buffer, key: string | Buffer, use = "ingress") =>
    checkFiles({ certificates: { [use]: files(cert, key) } }).map((each) => `${brief([each])}: ${each.message}`);

  beforeAll(async () => {
    company = await createCompany();
    good = await company.issue(`*.apps.${domain}`);
  });

  test.each(Object.keys(SAVED))("saved %s gives the same chain", (how) => {
    expect(readChain(SAVED[how](good.chain), SAVED[how](good.key))).toBe(good.chain);
  });

  test("is put in order, from one file or with the trust bundle, and no key stays in the chain", async () => {
    const { root, intermediate } = company;
    const other = (await createCompany("Other")).root.cert;
    const joined = `Bag Attributes\n${root.cert}${good.key}${other}${good.cert.trim()}${intermediate.cert}${root.cert}`;
    expect(readChain(joined, joined)).toBe(good.chain);
    const sec1 = createPrivateKey(good.key).export({ type: "sec1", format: "pem" });
    expect(readChain(good.cert + intermediate.cert, sec1, write("bundle", root.cert))).toBe(good.chain);
  });

  test("needs no root when its authority is public, and may be its own authority", async () => {
    const root = new X509Certificate(company.root.cert);
    const parse = (cert: string, key: string) =>
      parseServerCertificate({ cert, key }, { use: "ingress", domain, authorities: { known: [root], own: [] } });
    expect(parse(good.cert + company.intermediate.cert, good.key).value).toMatchObject({
      isPublic: true,
      authority: root,
    });
    expect(parse(good.cert, good.key).findings[0].message).toContain('lacks the authority "CN=Example Servers"');
    const own = await issue({ subject: "CN=own", usage: "server", names: [`*.apps.${domain}`], validity: longLived() });
    expect(parse(own.cert, own.key).value?.authority.toString()).toBe(own.cert);
  });

  test("is refused with the cause, and no key is quoted", async () => {
    const issued = async (name: string, days?: number, from?: Date, use?: string) => {
      const { chain, key } = await company.issue(name, days, from);
      return check(chain, key, use);
    };
    const encrypted = (type: "pkcs8" | "sec1") =>
      createPrivateKey(good.key).export({ type, format: "pem", cipher: "aes-128-cbc", passphrase: "a" });
    const apps = `*.apps.${domain}`;
    const client = await issue(
      { subject: "CN=a", usage: "client", names: [apps], validity: longLived() },
      company.root,
    );
    const cases: [string[], RegExp][] = [
      [check(good.chain, good.key), /^$/],
      [await issued(`*.${domain}`, 365, undefined, "api"), /^$/],
      [check(good.chain, good.key, "api"), /^certificate certificates.api.certFile: .* needs api\./],
      [await issued(`console.apps.${domain}`), /needs \*\.apps\./],
      [check(good.chain, client.key), /keyFile: is not the key of any/],
      [check(good.chain, encrypted("pkcs8")), /keyFile: holds an encrypted key/],
      [check(good.chain, encrypted("sec1")), /keyFile: holds an encrypted key/],
      [check(good.chain, good.key.slice(0, 100)), /holds no whole private key/],
      [check(good.key, good.chain), /holds a private key, and no certificate.*holds no whole private key/],
      [check(good.chain.slice(0, -100), good.key), /cut off/],
      [check(new X509Certificate(good.cert).raw, good.key), /no certificate in PEM form/],
      [check(good.cert + company.intermediate.cert, good.key), /lacks the authority "CN=Example Root"/],
      [check(client.cert + company.root.cert, client.key), /not meant for a server/],
      [await issued(apps, 1, new Date(Date.now() - 2 * DAY_MS)), /^certificate-dates .* ended at/],
      [await issued(apps, 90, new Date(Date.now() + DAY_MS)), /^certificate-dates .* not valid before/],
      [await issued(apps, 29), /^certificate-dates\? .* ends at/],
      [await issued(apps, 31), /^$/],
    ];
    for (const [found, expected] of cases) expect(found.join(" ")).toMatch(expected);
    expect(cases.join()).not.toContain(good.key.split("\n")[2]);
  });
});
