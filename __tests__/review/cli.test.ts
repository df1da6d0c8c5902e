import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { UsageError } from "../../cli/output";
import { loadPlan } from "../../cli/plan-file";
import { review } from "../../cli/review";
import { okdSite } from "../support/rig";
import { sample, sampleFile } from "../support/sites";
import { edited, planOf, resource, reviewPlan } from "./support";

const folder = mkdtempSync(join(tmpdir(), "review-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => jest.restoreAllMocks());

function write(name: string, content: string | Buffer): string {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const removal = [resource("aws_vpc.a", "delete", { before: {} })];
const plan = write("plan.json", JSON.stringify(planOf(removal)));

function quietly(file: string | undefined, options: object): Promise<number> {
  jest.spyOn(process.stdout, "write").mockReturnValue(true);
  jest.spyOn(console, "error").mockReturnValue();
  return review(file, { format: "json", ...options });
}

test("two site files need no credentials, may lie anywhere, and give the contract's JSON", async () => {
  const base = { ...sample(), pullSecretFile: "pull-secret.json" };
  const head = edited(base, (site) => delete site.workers.nodes["worker-1"]);
  const files = ["--base", write("a/site.yaml", stringify(base)), "--head", write("b/c/site.yaml", stringify(head))];

  const { status, stdout } = await okdSite(["review", ...files, "--format=json", "--fail-on=disruptive"], {}, folder);

  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    risk: "disruptive",
    changes: [{ risk: "disruptive", summary: expect.stringContaining("removes worker-1") }],
  });
});

test("a bad release may be left but not chosen, and the error says which side has it", async () => {
  const good = sampleFile("opnsense-3x2");
  const bad = write("bad.yaml", stringify({ ...sample(), release: "4.19.0-okd-scos.19" }));
  const [leaving, choosing] = await Promise.all([
    okdSite(["review", "--base", bad, "--head", good]),
    okdSite(["review", "--base", good, "--head", bad]),
  ]);
  expect(leaving).toMatchObject({ status: 0, text: expect.stringContaining("scos.19 → 4.19") });
  expect(leaving.text).not.toContain("skipChecks");
  expect(choosing).toMatchObject({
    status: 1,
    text: expect.stringMatching(/^In the head, \S+bad.yaml: .*bad-release/),
  });
});

test("render draws the site", async () => {
  await okdSite(["render", sampleFile("external-services"), "--out", join(folder, "out")]);
  expect(readFileSync(join(folder, "out", "site.mmd"), "utf8")).toMatch(
    /^flowchart LR[^]*VIP 192.168.7.20[^]*worker-2/,
  );
});

test.each([
  ["low", 1],
  ["disruptive", 1],
  ["destructive", 0],
])("--fail-on %s exits %i for a disruptive plan", async (failOn, status) => {
  expect(await quietly(plan, { failOn })).toBe(status);
});

test("--expect passes the reviewed change alone", async () => {
  expect(await quietly(plan, { expect: reviewPlan(removal).fingerprint })).toBe(0);
  await expect(quietly(plan, { expect: reviewPlan([]).fingerprint })).rejects.toThrow(
    "not the change that was reviewed",
  );
});

test.each([
  [undefined, {}],
  [undefined, { base: "a" }],
  [plan, { base: "a", head: "b" }],
  [plan, { format: "xml" }],
  [plan, { failOn: "high" }],
  [plan, { expect: "" }],
])("wrong usage %#", (file, options) => expect(quietly(file, options)).rejects.toThrow(UsageError));

test("JSON that PowerShell redirected is read", async () => {
  const file = write("utf16.json", Buffer.from(`\ufeff${JSON.stringify(planOf(removal))}`, "utf16le"));
  expect((await loadPlan(file)).resources).toHaveLength(1);
});

test("a plan past a limit is refused, and one at the limit is read", async () => {
  const nested = (depth: number) => {
    const change = resource("aws_db.a", "update", { before: {}, after: { a: "DEEP" } });
    return JSON.stringify(planOf([change])).replace('"DEEP"', "[".repeat(depth - 5) + "]".repeat(depth - 5));
  };
  expect(await quietly(write("deep.json", nested(100)), {})).toBe(0);
  for (const depth of [101, 100_000])
    await expect(loadPlan(write("deep.json", nested(depth)))).rejects.toThrow("nested more than 100 levels deep");
  await expect(loadPlan(write("wide.json", `[${"0,".repeat(1e7)}0]`))).rejects.toThrow("more than 10,000,000 values");
  const huge = write("huge.json", "");
  truncateSync(huge, 2 ** 32);
  await expect(loadPlan(huge)).rejects.toThrow("larger than 256 MiB");
});

test.each([
  ["it is empty", ""],
  ["cut short or damaged", '{"password": hunter2'],
  ["the log that `terraform plan -json` prints", '{"@level":"info"}\n{"@level":"info"}\n'],
  ["looks like a site file", "name: a\nbaseDomain: hunter2\n"],
  ["neither a saved plan nor JSON", "Terraform will perform the following actions: hunter2"],
  ["cannot read the saved plan", "PK tfplan hunter2"],
])("a file that is not a plan is refused without being quoted: %s", async (message, content) => {
  const error = await loadPlan(write("other", content)).catch((failure) => failure);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain("hunter2");
});
