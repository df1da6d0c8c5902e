import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { generate } from "../../../systems/okd/live/installer/generate";
import { scratchFolder } from "../../net/servers";

jest.mock("node:os", () => ({ ...jest.requireActual("node:os"), tmpdir: jest.fn() }));

const OUTPUT = [
  ...["manifests/cluster-scheduler-02-config.yml", "auth/kubeconfig", "auth/kubeadmin-password"],
  ...["bootstrap.ign", "master.ign", "worker.ign"],
];

const pullSecret = JSON.stringify({ auths: { "example.com": { auth: "aHVudGVyMg==" } } });

beforeEach(() => {
  jest.mocked(tmpdir).mockImplementation(jest.requireActual("node:os").tmpdir);
  jest.mocked(tmpdir).mockReturnValue(scratchFolder());
});

/** Generates with an installer that writes its files, and then does `during`. */
function generateWith(during: (dir: string, target: string) => void = () => undefined, stderr = "") {
  const run = async ([, target, , dir]: readonly string[]) => {
    for (const file of OUTPUT) {
      mkdirSync(dirname(join(dir, file)), { recursive: true });
      writeFileSync(join(dir, file), "spec: {}");
    }
    during(dir, target);
    return { stdout: "", stderr };
  };
  return generate(
    { releaseImage: "", run },
    { installConfig: { pullSecret }, mastersSchedulable: true, manifests: {} },
  );
}

test("each run has a new folder that only its owner can enter, and removes it", async () => {
  const modes = new Map<string, number>();
  for (let run = 0; run < 2; run++) await generateWith((dir) => modes.set(dir, statSync(dir).mode & 0o777));

  expect([...modes].map(([dir, mode]) => [dirname(dir), mode])).toEqual(Array(2).fill([tmpdir(), 0o700]));
  expect(readdirSync(tmpdir())).toEqual([]);
});

test.each(["manifests", "ignition-configs"])("a failure to create %s removes the folder", async (failing) => {
  const generating = generateWith((_, target) => {
    if (target === failing) throw new Error("out of luck");
  });
  await expect(generating).rejects.toThrow(`could not create ${failing}`);
  expect(readdirSync(tmpdir())).toEqual([]);
});

test("the folders of killed runs are removed, also when their process id is in use again, and no others", async () => {
  const [killed, old, running] = [`${spawnSync("true").pid}-a`, `${process.pid}-b`, `${process.pid}-c`].map(
    (name) => `okd-site-install-${name}`,
  );
  for (const name of [killed, old, running, "other"]) mkdirSync(join(tmpdir(), name, "auth"), { recursive: true });
  for (const name of [old, "other"]) utimesSync(join(tmpdir(), name), 0, 0);

  await generateWith();

  expect(readdirSync(tmpdir()).sort()).toEqual([running, "other"]);
});

test("warnings are kept once each and without secrets, but for the one that the site overrules", async () => {
  const log = [
    "level=info msg=Consuming Install Config from target directory",
    "level=warning msg=Making control-plane schedulable by setting MastersSchedulable to true",
    'level=warning msg=json: unknown field "colour"',
    'level=warning msg="aHVudGVyMg== is no login for \\"http://me:hunter2@proxy\\""',
  ];
  expect((await generateWith(undefined, log.join("\n"))).warnings).toEqual([
    'json: unknown field "colour"',
    '(hidden) is no login for "http://(hidden)@proxy"',
  ]);
});
