import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import { findEngine } from "../../../lab/workspace";

const root = mkdtempSync(join(tmpdir(), "protocol-"));
const entry = join(root, "toy.js");
const env = {
  ...process.env,
  // Node reads these at each of the provider's many starts.
  NODE_EXTRA_CA_CERTS: undefined,
  TF_CLI_CONFIG_FILE: join(root, "cli.tfrc"),
  CHECKPOINT_DISABLE: "1",
  TF_CLI_ARGS: "-no-color",
};
const APPLY = ["apply", "-auto-approve"];
let engine: string;
let dir: string;

function run(...args: string[]): { status: number | null; text: string } {
  const { status, stdout, stderr } = spawnSync(engine, args, { cwd: dir, env, encoding: "utf8", maxBuffer: 2 ** 28 });
  return { status, text: stdout + stderr };
}

function configure(resource: object, more: object = {}): void {
  const terraform = { required_providers: { toy: { source: "toy.invalid/test/toy" } } };
  writeFileSync(join(dir, "main.tf.json"), JSON.stringify({ terraform, resource, ...more }));
}

function apply(note: object): ReturnType<typeof run> {
  configure({ toy_note: { it: note } });
  return run(...APPLY);
}

const read = (name: string): string => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), "utf8") : "");
const stored = () => JSON.parse(read("terraform.tfstate")).resources.at(-1)?.instances[0];
const succeeded = { status: 0, text: expect.any(String) };
const failedWith = (text: RegExp) => ({ status: 1, text: expect.stringMatching(text) });

async function logged(line: string): Promise<void> {
  while (!read("calls.log").includes(line)) await sleep(20);
}

beforeAll(async () => {
  engine = await findEngine();
  buildSync({ entryPoints: [join(__dirname, "toy-provider.ts")], bundle: true, platform: "node", outfile: entry });
  mkdirSync(join(root, "bin"));
  const launcher = `#!/bin/sh\nexec "${process.execPath}" "${entry}"\n`;
  writeFileSync(join(root, "bin", "terraform-provider-toy"), launcher, { mode: 0o755 });
  writeFileSync(
    env.TF_CLI_CONFIG_FILE,
    `provider_installation {\n dev_overrides {\n "toy.invalid/test/toy" = "${join(root, "bin")}"\n }\n}\n`,
  );
});
beforeEach(() => void (dir = mkdtempSync(join(root, "stack-"))));
afterAll(() => rmSync(root, { recursive: true }));

test("values of every shape, unknown ones too, are stored and leave an empty plan", () => {
  const links = { web: { ports: [80, 2 ** 40] } };
  const note = { name: "a", text: "is ${toy_mark.m.value}${terraform_data.d.id}", secret: "hush", weight: 0.1 };
  configure(
    {
      terraform_data: { d: {} },
      toy_mark: { m: { value: "é" } },
      toy_note: { it: { ...note, links, owner: { name: "me" } } },
    },
    { provider: { toy: { prefix: "p${substr(terraform_data.d.id, 0, 0)}" } } },
  );
  const applied = run(...APPLY);
  expect(applied).toEqual(succeeded);
  expect(applied.text).not.toContain("hush");
  expect(stored().attributes).toEqual({
    ...note,
    text: expect.stringMatching(/^is é[0-9a-f-]{36}$/),
    serial: "p-a",
    owner: { name: "me", admin: null },
    links: { web: { ...links.web, id: "link-web" } },
  });
  expect(run("plan", "-detailed-exitcode")).toEqual(succeeded);
});

test("the memo follows an update, a replacement and a removal, and is never stored", () => {
  apply({ name: "a" });
  expect(apply({ name: "a", links: { added: { ports: [] } } })).toEqual(succeeded);
  expect(read("calls.log")).toContain('write {"keeps":"a"}');
  expect(run(...APPLY).text).toContain("No changes");
  expect(stored().private).toBeUndefined();

  expect(apply({ name: "b" }).text).toContain("forces replacement");
  expect(read("calls.log")).toContain('plan-new {"replaces":"a"}');
  // Terraform plans the new object afresh once the old one is gone.
  expect(read("calls.log")).toContain('delete {"replaces":"a"}\nplan-new {}\nwrite {}');
  expect(stored().private).toBeUndefined();

  expect(run("destroy", "-auto-approve")).toEqual(succeeded);
  expect(read("calls.log")).toContain('delete {"removal":true}');
});

test("a failure shows its summary and remedy, and stores only what exists", () => {
  expect(apply({ name: "a", text: "refused" })).toEqual(failedWith(/Error: The note was refused\.[^]*Write another\./));
  expect(stored()).toBeUndefined();
  expect(apply({ name: "a", text: "half" })).toEqual(failedWith(/Only half was written/));
  expect(stored().status).toBe("tainted");
  expect(apply({ name: "a", text: "precious" })).toEqual(succeeded);
  expect(apply({ name: "a", text: "refused" }).status).toBe(1);
  expect(stored().attributes.text).toBe("precious");
  expect(run("plan", "-destroy")).toEqual(failedWith(/The note is precious/));
});

test("a null where a value is needed is refused", () => {
  expect(apply({ name: "a", links: { web: { ports: [null] } } })).toEqual(failedWith(/links\.web\.ports\.0 is null/));
});

test("an object is imported, and planned anew with its warning once it is gone", () => {
  writeFileSync(join(dir, "a.note"), JSON.stringify({ name: "a", text: "found" }));
  configure({ toy_note: { it: { name: "a", text: "odd" } }, toy_mark: { m: {} } });
  expect(run("import", "toy_mark.m", "m")).toEqual(failedWith(/A toy_mark cannot be imported/));
  expect(run("import", "toy_note.it", "a")).toEqual(succeeded);
  expect(stored().attributes.text).toBe("found");
  rmSync(join(dir, "a.note"));
  expect(run("plan").text).toMatch(/toy_note\.it will be created[^]*Warning: An odd note/);
});

test("older state is upgraded and newer state is refused", () => {
  const store = (schema_version: number): void => {
    const sensitive_attributes = [[{ type: "get_attr", value: "secret" }]];
    const instances = [{ schema_version, sensitive_attributes, attributes: { title: "a", weight: 1, dropped: true } }];
    const resource = { mode: "managed", type: "toy_note", name: "it", provider: 'provider["toy.invalid/test/toy"]' };
    const state = { version: 4, serial: 1, lineage: "toy", resources: [{ ...resource, instances }] };
    writeFileSync(join(dir, "terraform.tfstate"), JSON.stringify(state));
  };
  configure({ toy_note: { it: { name: "a" } } });
  store(0);
  expect(run("plan", "-refresh=false", "-detailed-exitcode")).toEqual(succeeded);
  store(3);
  expect(run("plan")).toEqual(failedWith(/newer/));
});

test("a value beyond gRPC's usual 4 MiB limit passes", () => {
  const secret = "x".repeat(5 * 2 ** 20);
  writeFileSync(join(dir, "a.note"), JSON.stringify({ name: "a", secret }));
  configure({ toy_note: { it: { name: "a" } } });
  expect(run("import", "toy_note.it", "a").status).toBe(0);
  expect(run("destroy", "-auto-approve").status).toBe(0);
  expect(JSON.parse(read("terraform.tfstate.backup")).resources[0].instances[0].attributes.secret === secret).toBe(
    true,
  );
});

describe("in the middle of a write", () => {
  async function startSlowWrite(): Promise<{ pid: number; exited: Promise<unknown> }> {
    configure({ toy_note: { it: { name: "a", text: "slow" } } });
    const child = spawn(engine, APPLY, { cwd: dir, env, detached: true, stdio: "ignore" });
    await logged("write");
    writeFileSync(join(dir, "calls.log"), "");
    return { pid: Number(child.pid), exited: once(child, "exit") };
  }

  test("Ctrl-C ends the wait, and the object reaches the state", async () => {
    const { pid, exited } = await startSlowWrite();
    process.kill(-pid, "SIGINT");
    await exited;
    expect(read("calls.log")).toContain("stopped waiting");
    expect(stored().attributes.serial).toBe("toy-a");
  });

  test("an orphaned provider finishes it and exits", async () => {
    const { pid } = await startSlowWrite();
    process.kill(pid, "SIGKILL");
    await logged("exit");
    expect(read("a.note")).toContain("toy-a");
  });
});

test("started by hand, the provider says what it is", () => {
  const { status, stdout, stderr } = spawnSync(process.execPath, [entry], { cwd: dir, encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toContain("Terraform starts it");
});
