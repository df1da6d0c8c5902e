import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import * as checks from "../../checks";
import { Survey } from "../../checks/survey";
import { readDeployment } from "../../checks/survey/deployment";
import { FAULTS, type Lab } from "../../lab";
import type { Process } from "../../lab/boot-host/shell";
import { Clock } from "../../lab/clock";
import { NodeJournal } from "../../lab/machines/journal";
import { LOG_RULES } from "../../model/rules/live-catalog";
import { MINUTE_MS } from "../../model/time";
import { generateKeyPair } from "../../net/ssh";
import { triage } from "../../systems/okd/live/checks/log";
import { JournalReader } from "../../systems/okd/live/checks/log/reader";
import { ByHand, eventually, stopLabs, withoutOpnsense } from "../lab/by-hand";
import { findLeaks, markKey } from "../support/leaks";
import { okdSite } from "../support/rig";
import { LOG_LINES } from "./log-cases";
import { PATIENT, lines } from "./look";

const base64 = (text: string) => Buffer.from(text).toString("base64");
/** These rules would see the fault from outside, the boot host that no state records, and the lab's moved clock. */
const SKIP = ["no-outside-dns", "mac-taken", "clock-skew"];
const original = process.env;

let hand: ByHand;
let lab: Lab;
let startedAt: Date;
let isBootstrapping = true;

/** The part of a state that `status` reads. */
const listResources = () => [
  {
    type: "okdsite_installation",
    attributes: {
      id: "one",
      identity: { domain: hand.site.domain, attempt: 1 },
      bootstrapping: isBootstrapping,
      boot_deadline: new Date(Date.now() + 1400 * MINUTE_MS).toISOString(),
      ignition_sha512: {},
      kubeconfig: hand.read("auth/kubeconfig"),
      kubeadmin_password: hand.read("auth/kubeadmin-password"),
    },
  },
  ...hand.site.nodes.map(({ fqdn, vm }) => ({
    type: "okdsite_node",
    attributes: { installation: "one", name: fqdn, started_at: startedAt.toISOString(), vm: { id: vm!.id } },
  })),
];

const survey = (skip: string[] = []) =>
  new Survey({
    topology: hand.site,
    projectDir: lab.dir,
    deployment: () => readDeployment(listResources(), hand.site),
    now: () => lab.clock.now().getTime(),
    skip: [...SKIP, ...skip],
  });
const listLogReasons = ({ unchecked }: checks.Status) => [
  ...new Set(unchecked.filter(({ rule }) => rule in LOG_RULES).map(({ reason }) => reason)),
];
const countLogins = () => jest.spyOn(lab.machines.get("bootstrap").journal, "journalctl");

beforeAll(async () => {
  const site = { workers: { nodes: { "worker-0": "192.168.60.21" } }, controlPlane: { schedulable: true } };
  hand = await ByHand.prepare(withoutOpnsense("single-node", site));
  lab = hand.lab;
  process.env = { ...lab.env, ...PATIENT, HOME: lab.dir };
  await FAULTS["no-outside-dns"].apply(lab);
  startedAt = lab.clock.now();
  await hand.bootAll();
  await eventually(() => expect(lab.machines.get("bootstrap").stall).toMatch(/cannot pull/));
  lab.proxmox.samples.take();
});
afterEach(() => jest.restoreAllMocks());
afterAll(async () => {
  await stopLabs();
  process.env = { ...original, OKD_SITE_CONNECT_TO: process.env.OKD_SITE_CONNECT_TO };
});

describe("a bootstrap node that cannot pull the release", () => {
  test("is left alone while the wait is normal, and no rule of the journal counts as passed", async () => {
    const logins = countLogins();
    const found = await checks.status(survey());
    expect([lines(found), found.journals, logins.mock.calls]).toEqual([[], [], []]);
    expect(found.passed).not.toContain("log-dns");
  });

  test("then gives the first finding, and a reader that is kept logs in again only after minutes", async () => {
    lab.clock.advance(21 * MINUTE_MS);
    const [logins, reader] = [countLogins(), new JournalReader()];
    const found = await checks.status(survey(), reader);
    expect(lines(found)).toEqual([
      expect.stringMatching(/^error log-dns: .* on bootstrap, last 21 minutes into the journal.*no such host/),
      expect.stringMatching(/^warning api-down/),
    ]);
    expect([found.findings[0].path, found.journals.map(({ node }) => node)]).toEqual(["bootstrap", ["bootstrap"]]);
    expect(found.passed).toContain("log-proxy");

    const once = logins.mock.calls.length;
    expect((await checks.findCauses(survey(), reader))[0].rule).toBe("log-dns");
    await checks.doctor(survey());
    await checks.status(survey(Object.keys(LOG_RULES)));
    expect(logins).toHaveBeenCalledTimes(once);
    lab.clock.advance(4 * MINUTE_MS);
    await checks.findCauses(survey(), reader);
    expect(logins).toHaveBeenCalledTimes(2 * once);
  });

  test("is not checked, with the remedy, when the login is refused or the port is closed", async () => {
    const keyFile = join(lab.dir, "other-key");
    writeFileSync(keyFile, generateKeyPair().privateKey);
    const refused = await checks.status(survey(), new JournalReader({ keyFile }));
    expect(listLogReasons(refused)).toEqual([expect.stringMatching(/of bootstrap was not read: .*refused.*ssh-add/)]);
    expect(refused.passed.filter((rule) => rule in LOG_RULES)).toEqual([]);

    lab.world.network.overrides.set("192.168.60.14:22", "connection refused");
    const closed = await checks.status(survey());
    lab.world.network.overrides.clear();
    expect(listLogReasons(closed)).toEqual([expect.stringMatching(/does not answer SSH.*Read its console/)]);
  });

  test("gives a report without a planted secret, and with no line outside its code block", async () => {
    const { privateKey } = generateKeyPair();
    const markers = {
      registry: "r3gistry-marker",
      proxyUser: "proxyuser-marker",
      proxy: "pr0xy-marker",
      passphrase: "horse battery marker",
      proxmox: lab.env.PROXMOX_VE_API_TOKEN!.split("=")[1],
      opnsense: lab.env.OPNSENSE_API_SECRET!,
      kubeadmin: hand.read("auth/kubeadmin-password"),
      bearer: "b3arer-marker",
      key: markKey(privateKey),
    };
    const dir = join(lab.dir, "project");
    mkdirSync(dir);
    const auths = { "registry.example.com": { auth: base64(`robot:${markers.registry}`) } };
    writeFileSync(join(dir, "pull.json"), JSON.stringify({ auths }));
    writeFileSync(join(dir, "site.yaml"), stringify({ ...hand.site.site, pullSecretFile: "pull.json" }));
    const resources = listResources().map(({ type, attributes }) => ({ type, instances: [{ attributes }] }));
    writeFileSync(join(dir, "terraform.solo.tfstate"), JSON.stringify({ resources }));
    const { journal } = lab.machines.get("bootstrap");
    for (const text of [
      `${markers.registry} ${markers.proxyUser} ${markers.proxy} ${markers.passphrase}`,
      `${markers.proxmox} ${markers.opnsense} ${markers.kubeadmin}`,
      `Authorization: Bearer ${markers.bearer} ${base64(base64(markers.passphrase))}`,
      JSON.stringify(privateKey),
      "\r```\r# heading \x1b[2J",
    ])
      journal.log(`script[1]: error: ${text}`);
    const env = {
      ...process.env,
      OKD_SITE_PROXY_CREDENTIALS: `${markers.proxyUser}:${markers.proxy}`,
      OKD_SITE_PASSPHRASE: markers.passphrase,
    };

    const ran = await okdSite(
      ["status", "--json", "--report", "report.md", ...SKIP.flatMap((rule) => ["--skip", rule])],
      env,
      dir,
    );

    const report = readFileSync(join(dir, "report.md"), "utf8");
    expect([ran.status, JSON.parse(ran.stdout).findings[0].rule]).toEqual([1, "log-dns"]);
    expect(findLeaks(report + ran.stdout, markers)).toEqual([]);
    expect(report).toMatch(/Proxmox VE +\d[^]*\nbootstrap +running[^]*log-dns[^]*# heading[^]*apiVip: 192.168.60.10/);
    const outside = report.replace(/^```\w+\n[^]*?\n```$/gm, "").split(/\n+/);
    expect(outside.filter((line) => !/^(# okd-site|## [A-Z]|Written |$)/.test(line))).toEqual([]);
    expect(report).not.toMatch(/[^\P{Cc}\n]/u);
  });
});

test.each([
  ["cannot pull from r.example.com/okd: proxy.example.com:3128: connection refused", "log-proxy"],
  ["cannot pull from r.example.com/okd: r.example.com:443: blocked by the firewall", "log-pull-failed"],
  [
    "cannot pull from r.example.com/okd: m.example.com: x509: certificate signed by unknown authority",
    "log-registry-untrusted",
  ],
  ["cannot pull r.example.com/okd@sha256:ab: manifest unknown", "log-bad-release"],
  ["the pull secret has illegal base64 data", "log-pull-secret"],
  ["node-image-pull: a is not the boot image of b", "log-boot-image"],
  ["bootkube loops: its payload holds an old image", "log-bad-release"],
  ["x509: certificate has expired or is not yet valid: current time is before 2030-01-01", "log-clock"],
  ["x509: certificate has expired or is not yet valid: current time is after 2020-01-01", "log-expired"],
])("the lab's stall `%s` shows in the journal as %s", async (stall, rule) => {
  const journal = new NodeJournal(new Clock());
  journal.boot();
  journal.note(stall);
  const writer = { hostname: "a", isBootstrap: true, isBootstrapComplete: false, clockOffsetMs: 0 };
  const journalctl = journal.journalctl(() => ({ ...writer, defects: new Set(), proxies: ["proxy.example.com:3128"] }));
  const { stdout } = journalctl(["-o", "short-monotonic"], {} as Process)!;
  expect((await triage(stdout!.split("\n"))).findings).toMatchObject([{ severity: "error", rule }]);
});

describe("once the cluster is installed", () => {
  beforeAll(async () => {
    lab.world.services.outsideDns = true;
    await eventually(async () => {
      await hand.approveAll();
      expect([lab.cluster().installed, lab.machines.get("worker-0").stage]).toEqual([true, "running"]);
    });
    isBootstrapping = false;
  });

  test("a node that is not Ready is read, and a journal that is too large loses its oldest lines", async () => {
    const { installation } = lab.cluster();
    const node = lab.cluster().nodes.find(({ metadata }) => metadata.name.startsWith("node-0"))!;
    jest.spyOn(installation!.nodes, "reconcile").mockImplementation(() => undefined);
    const conditions = [{ type: "Ready", status: "False", lastTransitionTime: startedAt.toISOString() }];
    installation!.store.put("nodes", { ...node, status: { ...node.status, conditions } });
    const { journal } = lab.machines.get("node-0");
    journal.log(`kernel: ${LOG_LINES["log-out-of-memory"]}`);
    for (let count = 0; count < 430; count++) journal.log(`crio[2]: ${"chatter ".repeat(5000)}`);
    journal.log(`crio[2]: ${LOG_LINES["log-disk-full"]}`);

    const found = await checks.status(survey());

    expect(found.findings.slice(0, 2).map(({ severity, rule, path }) => [severity, rule, path])).toEqual([
      ["error", "log-disk-full", hand.node("node-0").path],
      ["error", "node-not-ready", hand.node("node-0").path],
    ]);
    expect(found.journals.map(({ node }) => node)).toEqual(["node-0"]);
    expect(found.passed).toContain("log-out-of-memory");
  });

  test("no remedy starts over, and the bootstrap node's own stalls are not claimed", async () => {
    const journal = Object.values(LOG_LINES).map((line) => `[ 3600.000000] node-0 program[1]: ${line}`);
    const { findings } = await triage([...journal, "manifest unknown"], [], {
      isBootstrap: false,
      hasControlPlane: true,
    });
    expect(findings).toHaveLength(13);
    expect(findings.filter(({ fix, rule }) => /installAttempt|stall|loop/.test(fix + rule))).toEqual([]);
  });
});
