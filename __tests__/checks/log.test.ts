import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { triage } from "../../systems/okd/live/checks/log";
import { okdSite } from "../support/rig";
import { LOG_LINES } from "./log-cases";

const at = (time: string, text: string) => `${time} bootstrap.lab.example.com bootkube.sh[2608]: ${text}`;
const START = at("Oct 23 10:00:00", "Starting cluster-bootstrap...");
const MISSING = LOG_LINES["log-payload-stall"];
const verdicts = async (...lines: string[]) =>
  (await triage(lines)).findings.map(({ severity, rule }) => `${severity} ${rule}`);

test.each(Object.entries(LOG_LINES))("%s", async (rule, line) => {
  expect(await verdicts(START, at("Oct 23 13:24:00", line))).toEqual([`error ${rule}`]);
});

test("missing namespaces are noise at first, and a stall hours later", async () => {
  const early = [START, at("Oct 23 10:02:00", MISSING), at("Oct 23 10:03:00", MISSING)];
  expect(await triage(early)).toMatchObject({ findings: [], unknown: [], noise: [{ count: 2 }], minutes: 3 });

  const { findings, noise } = await triage([...early, at("Oct 23 13:24:00", MISSING)]);
  expect(findings[0].message).toContain("(1 line, last 3.4 hours into the journal)");
  expect(noise[0].count).toBe(2);
});

test.each([
  ["ISO", "2025-10-23T10:00:00+0000", "2025-10-23T10:05:00+0000", "2025-10-23T11:00:00+0000"],
  ["precise", "Oct 23 10:00:00.000123", "Oct 23 10:05:00.5", "Oct 23 11:00:00.5"],
  ["full", "Thu 2025-10-23 10:00:00 UTC", "Thu 2025-10-23 10:05:00 UTC", "Thu 2025-10-23 11:00:00 UTC"],
  ["copied from a web page", "Oct\u00a023 10:00:00", "Oct 23\u00a010:05:00", "Oct\u00a023\u00a011:00:00"],
  ["a new year", "Dec 31 23:58:00", "Jan 01 00:03:00", "Jan  1 00:58:00"],
  ["another language", "okt. 31 23:58:00", "nov. 01 00:03:00", "nov. 01 00:58:00"],
])("times in the format: %s", async (_, start, soon, late) => {
  expect(await verdicts(at(start, "Starting"), at(soon, MISSING))).toEqual([]);
  expect(await triage([at(start, "Starting"), at(late, MISSING)])).toMatchObject({
    minutes: 60,
    findings: [{ rule: "log-payload-stall" }],
  });
});

test("the header dates a journal of which only the end is given", async () => {
  const tail = at("Oct 23 13:24:00", MISSING);
  expect(await verdicts(tail)).toEqual([]);
  expect(await verdicts("-- Logs begin at Thu 2025-10-23 10:00:00 UTC. --", tail)).toEqual(["error log-payload-stall"]);
});

test("a cause that has passed is a warning, and causes come before consequences", async () => {
  const failed = [START, at("Oct 23 10:01:00", LOG_LINES["log-dns"])];
  expect(await verdicts(...failed, at("Oct 23 10:20:00", "Rendering etcd manifests"))).toEqual(["warning log-dns"]);
  expect(await verdicts(...failed, at("Oct 23 10:02:00", "bootkube.service complete"))).toEqual(["warning log-dns"]);
  expect(await verdicts(LOG_LINES["log-restart-loop"], LOG_LINES["log-pull-secret"])).toEqual([
    "error log-pull-secret",
    "error log-restart-loop",
  ]);
});

test("a step of the clock is not time that has passed, in either direction", async () => {
  const step = (time: string, seconds: number) => at(time, `System clock was stepped by ${seconds} seconds`);
  expect(await triage([START, step("Oct 23 11:00:20", 3600.1), at("Oct 23 11:03:00", MISSING)])).toMatchObject({
    minutes: 3,
    findings: [],
  });
  expect(await verdicts(START, step("Oct 23 05:00:20", -18000), at("Oct 23 08:25:00", MISSING))).toEqual([
    "error log-payload-stall",
  ]);
});

test("no cause is claimed for a mirror's one miss or an API that was torn down, and a bad port is no noise", async () => {
  const miss = at("Oct 23 10:02:00", "reading manifest in mirror.example.com/okd: manifest unknown");
  expect(await verdicts(START, miss)).toEqual(["error log-bad-release"]);
  expect(await verdicts(START, miss, at("Oct 23 10:25:00", "Wrote a"))).toEqual(["warning log-bad-release"]);
  const teardown = at("Oct 23 10:31:30", "Tearing down temporary bootstrap control plane...");
  expect(await verdicts(START, teardown, at("Oct 23 10:32:00", LOG_LINES["log-api-stall"]))).toEqual([]);
  expect((await triage(['Error: parse "http://proxy:31x28": invalid port ":31x28"'])).unknown).toHaveLength(1);
});

test.each([
  ["error: http://bob:P@ssw0rd@proxy:3128 failed", "error: http://(hidden)@proxy:3128 failed"],
  ["error: http://bob:abc/def+ghi@proxy:3128", "error: http://(hidden)@proxy:3128"],
  [String.raw`error "{\\\"auth\\\":\\\"Ym9iOnNlY3JldA==\\\"}"`, String.raw`error "{\\\"auth\\\":\\\"(hidden)\\\"}"`],
  ["error in docker://mirror:5000/okd@sha256:ab", "error in docker://mirror:5000/okd@sha256:ab"],
])("%s is quoted as %s", async (line, text) => expect((await triage([line])).unknown).toEqual([{ text, count: 1 }]));

test("unknown errors are counted by their shape, false alarms are noise, and no secret is quoted", async () => {
  const found = await triage([
    at("Oct 23 10:00:00", "node-image-finish.service: Failed with result 'signal'."),
    at("Oct 23 10:00:01", "widget 17 failed"),
    at("Oct 23 10:00:02", "widget 230 failed"),
    at("Oct 23 10:00:03", 'error in {"auth":"cm9ib3Q6c2VjcmV0"} via http://jo:s3cr3t@proxy:3128'),
    at("Oct 23 10:00:04", "all is well"),
  ]);
  expect(found.noise).toEqual([{ text: expect.stringContaining("harmlessly"), count: 1 }]);
  expect(found.unknown).toEqual([
    { text: "widget 230 failed", count: 2 },
    { text: 'error in {"auth":"(hidden)"} via http://(hidden)@proxy:3128', count: 1 },
  ]);
});

test("`status --log` needs no site file, exits 1 on a cause, and explains bad input", async () => {
  const folder = mkdtempSync(join(tmpdir(), "okd-log-"));
  const run = (...args: string[]) => okdSite(["status", "--log", ...args], process.env, folder);
  try {
    writeFileSync(
      join(folder, "journal"),
      [START, at("Oct 23 10:02:00", MISSING), at("Oct 23 13:24:00", `\x1b[2J${MISSING}`)].join("\r\n"),
    );
    const journal = readFileSync(join(folder, "journal"), "utf8");
    writeFileSync(join(folder, "wide"), `\ufeff${journal}`, "utf16le");
    writeFileSync(join(folder, "packed"), gzipSync(journal));
    const [wide, packed, plain, skipped, absent, misspelt] = await Promise.all([
      run("wide"),
      run("packed"),
      run("journal"),
      run("journal", "--json", "--skip", "log-payload-stall"),
      run("nothing"),
      run("journal", "--skip", "log-paylod-stall"),
    ]);
    expect(plain).toMatchObject({
      status: 1,
      text: expect.stringMatching(/^3 lines over 204 minutes\. Known noise 1 manifests .* error log-payload-stall/),
    });
    expect(wide).toEqual(plain);
    expect(packed).toMatchObject({ status: 1, text: expect.stringContaining("compressed or binary") });
    expect(plain.stdout).not.toContain("\x1b");
    expect([skipped.status, JSON.parse(skipped.stdout)]).toMatchObject([0, { findings: [], log: { lines: 3 } }]);
    expect(absent).toMatchObject({ status: 1, text: expect.stringMatching(/^Cannot read nothing: ENOENT/) });
    expect(misspelt).toMatchObject({ status: 2, text: expect.stringContaining("Did you mean log-payload-stall?") });
  } finally {
    rmSync(folder, { recursive: true });
  }
});
