/** A user's text never becomes code: each value is refused, or arrives as the text that it was. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "yaml";
import { OkdSite } from "../../constructs/site/okd-site";
import { findEngine } from "../../lab/workspace/engine";
import { checkSite, resolveSite } from "../../model/site/check";
import { renderFiles } from "../../systems/external/rendered-files";
import type { Draft } from "../support/sites";
import { synthesized } from "../support/synth";
import { EXISTING_HOST, KEY, METAL, PROXY, brief, findingsWith, siteWith } from "./support";

const FULL = {
  network: {
    ...siteWith().network,
    ntpServers: "ntp.example.com",
    dnsServers: "192.168.50.1",
    serviceCidr: "172.30.0.0/16",
  },
  proxmox: { ...siteWith().proxmox, cpuType: "host", imageDatastore: "local" },
  bootHost: EXISTING_HOST,
  dhcp: "none",
  bootIso: { url: "https://example.com/ipxe.iso" },
  "workers.nodes.metal": { ...METAL, mac: METAL.mac },
  proxy: { ...PROXY, noProxy: ".example.com" },
  imageDigestSources: [{ source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] }],
};

/** What ends a word, or starts code, in Terraform, iPXE, a kernel command line, haproxy.cfg, dnsmasq or a shell. */
const BREAKERS = [
  "${x}",
  "%{x}",
  "$(x)",
  "`x`",
  ";x",
  "&&x",
  "|x",
  "\nx",
  "\rx",
  " x",
  "'x",
  '"x',
  "\\x",
  "#x",
  "=x",
  ",x",
  "\0x",
];

function* textsIn(value: Draft, path: string[] = []): Generator<string[]> {
  if (typeof value === "string") yield path;
  else if (typeof value === "object") for (const key of Object.keys(value)) yield* textsIn(value[key], [...path, key]);
}

test("no value that reaches a script or a configuration file can hold a separator", () => {
  expect(checkSite(siteWith(FULL)).findings).toEqual([]);
  const accepted = [...textsIn(siteWith(FULL))]
    .filter(([key]) => key !== "sshKey")
    .flatMap((path) =>
      BREAKERS.flatMap((breaker) => {
        const site = JSON.parse(JSON.stringify(siteWith(FULL)));
        path.slice(0, -1).reduce((inner, key) => inner[key], site)[path.at(-1)!] += breaker;
        const { topology } = checkSite(site);
        return topology
          ? [
              `${path.join(".")}: ${JSON.stringify(path.slice(0, 2).reduce<Draft>((inner, key) => inner[key], topology.site))}`,
            ]
          : [];
      }),
    );
  // Lists split there, and each item is judged by itself.
  expect([...new Set(accepted)]).toEqual([
    'network.ntpServers: ["ntp.example.com","x"]',
    'proxy.noProxy: [".example.com","x"]',
    'imageDigestSources.0.mirrors.0: {"source":"quay.io/okd","mirrors":["mirror.example.com/okd","x"]}',
  ]);
});

test("nor can a node's name", () => {
  const rules = BREAKERS.map((breaker) => findingsWith({ [`workers.nodes.w${breaker}`]: "192.168.50.40" })[0]?.rule);
  expect(rules).toEqual(BREAKERS.map(() => "name"));
});

describe("free text", () => {
  const piece = fc.constantFrom(
    "$",
    "${",
    "$${",
    "%",
    "%{",
    "%%{",
    "}",
    '"',
    "\\",
    "\n",
    "~",
    "1+1",
    "1e5",
    "02-1e-32",
    ": ",
    " #",
    "é",
  );
  const texts = [
    "${1+1}",
    "%{ if true }x%{ endif }",
    ...fc.sample(fc.string({ unit: piece, minLength: 1, maxLength: 6 }), { seed: 3, numRuns: 200 }),
  ];
  const free = { texts, keys: Object.fromEntries(texts.map((text) => [text, 1])) };
  const sshKey = `${KEY} \${1+1} $\${x} %{x} "$(x)" \\`;
  const site = siteWith({ sshKey, installConfig: { free }, pullSecretFile: "${1+1}/%{x}.json" });

  test("comes back from install-config.yaml as it was", () => {
    const text = renderFiles(resolveSite(site), { bootstrap: true })["install-config.yaml"]!;
    expect(parse(text, { version: "1.1" })).toMatchObject({ free, sshKey });
  });

  test("comes back from Terraform as it was", async () => {
    const { resource } = synthesized((stack) => new OkdSite(stack, "site", site));
    const { install_config, pull_secret_file } = resource.okdsite_installation.site_cluster;
    const folder = mkdtempSync(join(tmpdir(), "okd-text-"));
    try {
      const output = { result: { value: [install_config, pull_secret_file] } };
      writeFileSync(join(folder, "main.tf.json"), JSON.stringify({ output }));
      const env = { ...process.env, CHECKPOINT_DISABLE: "1" };
      execFileSync(await findEngine(), ["apply", "-auto-approve"], { cwd: folder, env, stdio: "pipe" });
      const [config, path] = JSON.parse(readFileSync(join(folder, "terraform.tfstate"), "utf8")).outputs.result.value;
      expect(JSON.parse(config)).toMatchObject({ free, sshKey });
      expect(path).toBe(site.pullSecretFile);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  test.each(["${TfToken[TOKEN.0]}", "#{TfToken[TOKEN.0]}", "a -1.8881545897087626e+289 b", -1.8881545897087626e289])(
    "that cdktf would take for a token of its own is refused: %s",
    (value) => expect(brief(findingsWith({ "installConfig.note": value }))).toEqual(["value-type installConfig.note"]),
  );
});
