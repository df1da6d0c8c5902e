/** One site's life under a passphrase, by `up` and by the engine alone. */
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { programPath } from "../../model/package";
import { Keyring } from "../../project/keyring";
import { checkTrust, createCompany, htpasswd, useFiles } from "../support/access";
import { type Markers, findLeaks, findLeaksInFolders, markKey } from "../support/leaks";
import { type Ran, Rig, errorCount, start, succeeded } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { UserProject } from "../support/user-project";
import { eventsDuring, installerRuns, readyNodes } from "../support/world";

const [FIRST, SECOND] = ["first-passphrase-marker", "second-passphrase-marker"];
const PLANTED = { "pull secret": "pull-secret-marker", "proxy login": "proxy-login-marker" };

/** These secrets come from files, and stay out of the state with a passphrase or without. */
const NEVER_STORED: Markers = { hash: "HashMarker", token: "token-marker", "client secret": "client-secret-marker" };

const write = useFiles();

/** With NO_OUTPUTS, a new seal changes nothing in a plan. */
const APP = `
const { App, DataResource, TerraformStack } = require("cdktf");
const { ClusterHook, ClusterManifest, OkdSiteStack, readSiteFile } = require("cdktf-okd-site");
if (process.env.OKD_SITE_PASSPHRASE) throw new Error("The app was given the passphrase.");
const app = new App();
const stack = new OkdSiteStack(app, "okd-site", readSiteFile());
const hook = { cluster: stack.site, command: 'echo "hook has [$OKD_SITE_PASSPHRASE] $(grep server: "$KUBECONFIG")"' };
new ClusterHook(stack, "hook", hook);
if (process.env.NO_OUTPUTS) {
  for (const name of ["kubeconfig", "kubeadmin_password"]) stack.node.tryRemoveChild(name);
} else {
  const apps = new TerraformStack(app, "apps");
  new ClusterHook(apps, "hook", hook);
  const manifest = { apiVersion: "v1", kind: "Secret", metadata: { name: "app", namespace: "default" } };
  new ClusterManifest(apps, "secret", { cluster: stack.site, manifest, secretFiles: { token: process.env.TOKEN_FILE } });
  new DataResource(new TerraformStack(app, "holder"), "holder", { input: stack.site.kubeadminPassword });
}
app.synth();`;

let rig: Rig;
let project: UserProject;
let markers: Markers;
let secrets: { kubeconfig: string; password: string };
/** Everything that was printed, apart from the answers of the commands that exist to print a secret. */
let printed = "";

const keep = (ran: Ran): Ran => ((printed += ran.text), ran);
const run = async (words: string, env: NodeJS.ProcessEnv = {}) => keep(await project.run(words, env));
const up = async (env: NodeJS.ProcessEnv = {}) => succeeded(await run("up", env)).text;
const engine = (stack: string, words: string, env: NodeJS.ProcessEnv = {}) =>
  start(rig.lab.workspace!.engine, words.split(" "), { ...rig.env, ...env }, join(rig.stackDir, "..", stack)).done;
const deploy = async (stack: string, env: NodeJS.ProcessEnv = {}) =>
  succeeded(keep(await engine(stack, "apply -auto-approve -no-color", env))).text;
const stateText = (stack = "okd-site") => readFileSync(join(rig.lab.workspace!.stateDir, `${stack}.tfstate`), "utf8");
const listSalts = () => [...new Set(stateText().match(/okd-site-sealed:v1:[\w-]+/g))];

function expectNoLeak(): void {
  const { stateDir, outDir } = rig.lab.workspace!;
  const all = { ...markers, ...NEVER_STORED };
  expect(findLeaksInFolders([stateDir, outDir, project.dir, rig.env.TMPDIR!], all)).toEqual([]);
  expect(findLeaks(printed, all)).toEqual([]);
}

/** Runs `up`, which must touch nothing but the state. */
async function reseal(env: NodeJS.ProcessEnv): Promise<string> {
  let text = "";
  const before = rig.snapshot();
  const events = await eventsDuring(rig, async () => {
    expect(await rig.restartsDuring(async () => (text = await up(env)))).toEqual({});
  });
  expect(events).toEqual([]);
  expect(rig.snapshot()).toEqual(before);
  expect(text).not.toMatch(/hook has|\d\d (Created|Changed|Removed) /);
  return text;
}

async function writeCertificates(companyName: string): Promise<Draft> {
  const company = await createCompany(companyName);
  const issue = async (use: string, name: string) => {
    const { chain, key } = await company.issue(`${name}.${rig.topology.domain}`);
    NEVER_STORED[`${companyName}'s ${use} key`] = key.split("\n")[2];
    return { certFile: write(`${use}.crt`, chain), keyFile: write(`${use}.key`, key) };
  };
  return { ingress: await issue("ingress", "*.apps"), api: await issue("api", "api") };
}

beforeAll(async () => {
  const proxy = { httpProxy: "http://proxy.example.com:3128", httpsProxy: "http://proxy.example.com:3128" };
  rig = await Rig.start({ ...sample("single-node"), proxy });
  Object.assign(rig.env, { OKD_SITE_PASSPHRASE: FIRST, OKD_SITE_PROXY_CREDENTIALS: `jo:${PLANTED["proxy login"]}` });
  project = new UserProject(join(rig.lab.dir, "project"), rig.env);
  const auth = Buffer.from(`robot:${PLANTED["pull secret"]}`).toString("base64");
  const clientSecretFile = write("client-secret", NEVER_STORED["client secret"]);
  rig.env.TOKEN_FILE = write("token", NEVER_STORED.token);
  Object.assign(rig.site, {
    manageCluster: true,
    pullSecretFile: write("pull-secret.json", JSON.stringify({ auths: { "mirror.example.com": { auth } } })),
    identityProviders: {
      local: { htpasswdFile: write("users", htpasswd("ann")) },
      sso: { issuer: "https://sso.example.com", clientId: "okd", clientSecretFile },
    },
    certificates: await writeCertificates("First"),
  });
  project.write("site.yaml", rig.site);
  project.write("main.js", APP);
  project.write("cdktf.json", JSON.stringify({ app: "node main.js" }));
});
afterAll(() => rig.stop());

test("an install leaves no secret in any file or output, and its next plan is empty", async () => {
  const text = await up({ TF_LOG: "debug", TF_LOG_PATH: join(project.dir, "debug.log") });
  const { text: plan } = succeeded(keep(await engine("okd-site", "plan -no-color -out=plan")));

  const keyring = new Keyring({ current: FIRST });
  const open = (type: string, name: string) => keyring.open(rig.attributes(type)[name]);
  secrets = {
    kubeconfig: open("okdsite_cluster", "admin_kubeconfig"),
    password: open("okdsite_installation", "kubeadmin_password"),
  };
  markers = {
    ...PLANTED,
    password: secrets.password,
    "admin key": /client-key-data: (\S+)/.exec(secrets.kubeconfig)![1].slice(100, 160),
    "SSH key": markKey(open("okdsite_ssh_key", "private_key")),
    Ignition: "/root/.docker/config.json",
    "first passphrase": FIRST,
    "second passphrase": SECOND,
  };
  expect(readyNodes(rig)).toEqual(["node-0"]);
  expect(text).toContain("hook has [] server: https://api.solo.example.com:6443");
  expect(text).not.toContain("older copies");
  expect(plan).toContain("No changes.");
  expect(listSalts()).toHaveLength(1);
  expectNoLeak();
});

test("the commands and the outputs give the secrets to whoever has the passphrase", async () => {
  const output = succeeded(await engine("okd-site", "output -raw kubeconfig")).stdout;
  const unseal = (input: string) =>
    execFileSync(process.execPath, [programPath("cli"), "unseal"], { input, env: rig.env });

  expect(String(unseal(output))).toBe(secrets.kubeconfig);
  expect(String(unseal(secrets.kubeconfig))).toBe(secrets.kubeconfig);
  expect((await project.run("kubeconfig --out -")).stdout).toBe(secrets.kubeconfig);
  expect((await project.run("kubeconfig --password")).stdout).toBe(`${secrets.password}\n`);
  expect(JSON.parse(succeeded(await run("status --json")).stdout).phase).toBe("installed");
  succeeded(await run(`backup --yes --out ${join(rig.lab.dir, "etcd")}`));
});

test("another stack's hook and manifest reveal nothing, and a resource that is given a secret stores that one", async () => {
  for (const stack of ["apps", "holder"]) succeeded(await engine(stack, "init"));

  expect(await deploy("apps")).toContain("hook has [] server: https://api.solo.example.com:6443");
  const refusal = keep(await engine("apps", "plan -no-color", { OKD_SITE_PASSPHRASE: SECOND }));
  expect(refusal.text).toContain("OKD_SITE_PASSPHRASE does not open the sealed state.");
  expectNoLeak();

  await deploy("holder");
  expect(findLeaks(stateText("holder"), markers)).toEqual(["password"]);
  rmSync(join(rig.lab.workspace!.stateDir, "holder.tfstate"));
});

test("a wrong or missing passphrase is one error, and changes nothing", async () => {
  const before = { state: stateText(), site: rig.snapshot() };
  const missing = { OKD_SITE_PASSPHRASE: undefined };
  succeeded(await engine("okd-site", "plan -out=plan -replace=okdsite_dns_zone.site_dns -refresh=false"));

  const saved = keep(await engine("okd-site", "apply -no-color plan", missing));
  const wrong = keep(await engine("okd-site", "apply -auto-approve -no-color", { OKD_SITE_PASSPHRASE: SECOND }));

  expect(saved.text).toContain("The state is sealed, and OKD_SITE_PASSPHRASE is not set.");
  expect(wrong.text).toContain("OKD_SITE_PASSPHRASE does not open the sealed state.");
  expect([saved, wrong].map(errorCount)).toEqual([1, 1]);
  for (const command of ["up", "status", "doctor", "kubeconfig", "restart --yes"])
    expect(await run(command, missing)).toMatchObject({ status: 1, text: expect.stringContaining("is not set.") });
  // After a failed apply Terraform writes the state anew, with its lists of sensitive paths in another order.
  const stored = (text: string): Draft =>
    JSON.parse(text, (key, value) => (key === "sensitive_attributes" ? undefined : value)).resources;
  expect(stored(stateText())).toEqual(stored(before.state));
  expect(rig.snapshot()).toEqual(before.site);
});

test("the passphrase is changed, and no hook runs again", async () => {
  const [salt] = listSalts();
  rig.env.OKD_SITE_PASSPHRASE = SECOND;

  expect(await reseal({ OKD_SITE_OLD_PASSPHRASE: FIRST })).toContain("the old one still opens older copies");

  expect(listSalts()).toEqual([expect.not.stringContaining(salt)]);
  // The other stack's manifest holds a sealed kubeconfig of its own.
  expect(await deploy("apps", { OKD_SITE_OLD_PASSPHRASE: FIRST })).toContain("0 added, 0 changed, 0 destroyed");
  expect(await deploy("apps")).toContain("0 added, 0 changed, 0 destroyed");
  expectNoLeak();
});

test("the seal is removed on purpose, after which the search finds every stored secret", async () => {
  rig.env.NO_OUTPUTS = "1";

  const text = await reseal({ OKD_SITE_PASSPHRASE: undefined, OKD_SITE_OLD_PASSPHRASE: SECOND });

  expect(text).toContain("This deploy stores the state's secrets in the clear");
  expect(findLeaks(stateText(), markers)).toEqual(Object.keys(markers).filter((name) => !/passphrase/.test(name)));
  expect(findLeaks(stateText(), NEVER_STORED)).toEqual([]);
});

test("an existing state is sealed by a deploy that has nothing else to do", async () => {
  expect(await reseal({})).toMatch(/older copies stay readable.*\.backup file.*remote backend.*okd-backups/);

  expect(findLeaks(stateText(), markers)).toEqual([]);
  expect(listSalts()).toHaveLength(1);
});

test("on the newly sealed state a worker joins, and the kubeconfig follows new certificates", async () => {
  rig.site.workers = { nodes: { "worker-0": "192.168.60.21" } };
  project.write("site.yaml", rig.site);
  await rig.lab.setSites([rig.topology]);
  await writeCertificates("Second");
  NEVER_STORED["later pull secret"] = "later-pull-marker";
  const auths = { "mirror.example.com": { auth: btoa("robot:later-pull-marker") } };
  write("pull-secret.json", JSON.stringify({ auths }));

  expect(await up()).not.toContain("older copies");

  const kubeconfig = new Keyring({ current: SECOND }).open(rig.attributes("okdsite_cluster").admin_kubeconfig);
  const env = jest.replaceProperty(process, "env", rig.lab.env);
  expect(await checkTrust(kubeconfig, rig.topology).finally(() => env.restore())).toEqual({ api: true, route: true });
  expect(readyNodes(rig)).toEqual(["node-0", "worker-0"]);
  expect(installerRuns(rig)).toBe(1);
  expect(listSalts()).toHaveLength(1);
  expectNoLeak();
});
